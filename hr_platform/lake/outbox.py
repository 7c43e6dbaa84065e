"""News about files, kept in the lake until an alert has carried it."""

from pydantic import BaseModel

from hr_platform.lake.lake import Lake


class News(BaseModel):
    name: str
    state: str
    detail: str


class Outbox:
    def __init__(self, lake: Lake) -> None:
        self._store = lake.store
        self._folder = f"{lake.receipts}/outbox"

    def post(self, key: str, news: News) -> None:
        self._store.write(f"{self._folder}/{key}", news.model_dump_json().encode(), replace=True)

    def unsent(self) -> dict[str, News]:
        entries = sorted(self._store.files(self._folder), key=lambda entry: entry.modified)
        return {
            each.name: News.model_validate_json(self._store.read(each.path)) for each in entries
        }

    def mark_sent(self, key: str) -> None:
        self._store.delete(f"{self._folder}/{key}")
