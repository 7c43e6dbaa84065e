import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hr_platform.readers.text import decode

TOPS = ["", ",,,,,,,,,,,,,,,\r\n", "Report,,,,,,,,,,,\r\n", "Société;Été;Id\r\n", "ID,Q1,Q2,Q3\r\n"]
CELLS = st.sampled_from(["José", "Zoë", "Müller", "O’Neil", "Mã", "1", "", "€5", "ÅÄÖ", "a b"])


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@settings(derandomize=True, max_examples=150, deadline=None)
@given(top=st.sampled_from(TOPS), cells=st.lists(CELLS, min_size=3, max_size=12))
def test_neither_a_title_nor_a_name_misleads_the_decoding(encoding, top, cells):
    text = top + ",".join(["Id", *cells])

    assert str(decode(text.encode(encoding))) == text
