"""One container of a Data Lake account, in memory, as strict as the REST reference describes."""

import itertools
import time
from dataclasses import dataclass, field
from email.utils import formatdate

PAGE_SIZE = 3

_versions = itertools.count(1)


class RefusedError(Exception):
    def __init__(self, status, code):
        self.status, self.code = status, code


@dataclass
class Node:
    content: bytes = b""
    is_folder: bool = False
    appended: dict[int, bytes] = field(default_factory=dict)
    etag: str = field(default_factory=lambda: f"0x8D{next(_versions):012X}")
    modified: str = field(default_factory=lambda: formatdate(time.time(), usegmt=True))

    @property
    def headers(self):
        return {"ETag": f'"{self.etag}"', "Last-Modified": self.modified}

    def require(self, condition, code="ConditionNotMet"):
        if condition not in (None, f'"{self.etag}"'):
            raise RefusedError(412, code)


def parent(path):
    return path.rpartition("/")[0]


class Container:
    """Each operation returns a status, headers and a body, or raises `RefusedError`."""

    def __init__(self, root):
        self.nodes = {"": Node(is_folder=True)}
        self._make_folders(root)
        # As on OneLake, where the item and its Files folder are not this API's to change.
        self.fixed = set(self.nodes)

    def put(self, path, content):
        self._make_folders(parent(path))
        self.nodes[path] = Node(content)

    def create(self, path, query, headers, body):
        self._check_target(path, headers)
        self._make_folders(parent(path))
        self.nodes[path] = Node(is_folder=query["resource"] == "directory")
        return 201, self.nodes[path].headers, b""

    def append(self, path, query, headers, body):
        if not body:
            raise RefusedError(400, "InvalidHeaderValue")
        self._find(path).appended[int(query["position"])] = body
        return 202, {}, b""

    def flush(self, path, query, headers, body):
        node = self._find(path)
        content = node.content
        while len(content) in node.appended:
            content += node.appended[len(content)]
        if len(content) != int(query["position"]):
            raise RefusedError(400, "InvalidFlushPosition")
        self.nodes[path] = Node(content)
        return 200, self.nodes[path].headers, b""

    def rename(self, path, query, headers, body):
        node = self._find(query["source"], "SourcePathNotFound")
        node.require(headers.get("x-ms-source-if-match"), "SourceConditionNotMet")
        if parent(path) not in self.nodes:
            raise RefusedError(404, "RenameDestinationParentPathNotFound")
        self._check_target(path, headers)
        del self.nodes[query["source"]]
        # With a new ETag, since nothing promises that a rename keeps it.
        self.nodes[path] = Node(node.content, modified=node.modified)
        return 201, {}, b""

    def delete(self, path, query, headers, body):
        self._find(path).require(headers.get("If-Match"))
        del self.nodes[path]
        return 200, {}, b""

    def stat(self, path, query, headers, body):
        node = self._find(path, "BlobNotFound")
        folder = {"x-ms-meta-hdi_isfolder": "true"} if node.is_folder else {}
        return 200, node.headers | folder | {"Content-Length": len(node.content)}, b""

    def read(self, path, query, headers, body):
        node = self._find(path, "BlobNotFound")
        node.require(headers.get("If-Match"))
        answer = node.headers | {"x-ms-blob-type": "BlockBlob"}
        if "x-ms-range" not in headers:
            return 200, answer, node.content
        first, last = map(int, headers["x-ms-range"].removeprefix("bytes=").split("-"))
        if not (part := node.content[first : last + 1]):
            raise RefusedError(416, "InvalidRange")
        span = f"bytes {first}-{first + len(part) - 1}/{len(node.content)}"
        return 206, answer | {"Content-Range": span}, part

    def list(self, path, query, headers, body):
        folder = query.get("directory", "")
        self._find(folder)
        deep = query["recursive"] == "true"
        names = sorted(
            name
            for name in self.nodes
            if name and (parent(name) == folder or (deep and name.startswith(f"{folder}/")))
        )
        after = bytes.fromhex(query.get("continuation", "")).decode()
        names = [name for name in names if name > after]
        page = names[:PAGE_SIZE]
        more = {"x-ms-continuation": page[-1].encode().hex()} if names[PAGE_SIZE:] else {}
        return 200, more, {"paths": [self._describe(name) for name in page]}

    def _describe(self, name):
        node = self.nodes[name]
        return ({"isDirectory": "true"} if node.is_folder else {}) | {
            "name": name,
            "contentLength": str(len(node.content)),
            "etag": node.etag,
            "lastModified": node.modified,
            "creationTime": "0",
            "expiryTime": "0",
        }

    def _find(self, path, code="PathNotFound"):
        if path not in self.nodes:
            raise RefusedError(404, code)
        return self.nodes[path]

    def _check_target(self, path, headers):
        if path in self.fixed:
            raise RefusedError(400, "OperationNotAllowedOnThePath")
        if path in self.nodes and headers.get("If-None-Match") == "*":
            raise RefusedError(409, "PathAlreadyExists")
        self.nodes.get(path, Node()).require(headers.get("If-Match"))

    def _make_folders(self, path):
        while path not in self.nodes:
            self.nodes[path] = Node(is_folder=True)
            path = parent(path)
