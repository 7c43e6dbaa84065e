"""The contract: the copies of the lake's records come back as they were written."""

import json

from hr_platform.warehouse.records import Record, read_headings, read_records, write_records


def test_records_of_many_pieces_are_kept_and_replaced(warehouse):
    # Spaces fall at the pieces' ends, where an engine might trim them.
    contents = {
        f"id-{number}": json.dumps({"name": 'Zoë "O\'Neil" \\ ?', "gap": " " * 600 + str(number)})
        for number in range(120)
    }
    receipts = [Record("receipt", key, content, "Zoë.csv") for key, content in contents.items()]
    with warehouse:
        write_records(warehouse, lambda: [*receipts, Record("erasure", "id-0", "[]")])
        write_records(warehouse, lambda: [Record("receipt", "id-0", "{}", decisions=2)])

        assert read_records(warehouse, "receipt") == contents | {"id-0": "{}"}
        assert read_records(warehouse, "erasure") == {"id-0": "[]"}
        headings = {(h.kind, h.id): (h.title, h.decisions) for h in read_headings(warehouse)}
    assert len(headings) == 121
    assert (headings["receipt", "id-0"], headings["receipt", "id-1"]) == (("", 2), ("Zoë.csv", 0))
