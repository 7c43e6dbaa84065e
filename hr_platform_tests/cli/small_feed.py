"""A feed named T, with the key Id and the number N. Its rows are written as in "x,1 y,2"."""


def declare(site, mode, more=""):
    columns = 'key = ["Id"]\ntypes = { N = "integer" }'
    site.configure(f'[feeds.T]\nfolder = "t"\nmode = "{mode}"\n{columns}\n{more}')


def send(site, expect=0, **files):
    paths = [
        site.export(f"{name}.csv", "\n".join(["Id,N", *rows.split()]).encode())
        for name, rows in files.items()
    ]
    return site.load("--feed", "T", *paths, expect=expect)


def rows(site):
    return " ".join(
        f"{key},{number}" for key, number in site.query("SELECT Id, N FROM hr.T ORDER BY ALL")
    )
