"""Each question comes with answers, and each answer settles it."""

import pytest

from gpstudio.errors import GPStudioError
from gpstudio.tables import answers

MEASURED = "".join(f"{3.1 + 1.7 * step:.1f};{step % 4}|" for step in range(20))


@pytest.mark.parametrize(
    "rows",
    [
        MEASURED + "-999;1|",
        MEASURED + "ND;1|",
        MEASURED + "<LOD;1|",
        MEASURED + "2,5;1|",
        "1,200;1|950;2|",
        "12 mm;1|3 cm;2|",
        "01/02/2024;1|03/02/2024;2|",
        "2024-01-05;1|2024-01-06;2|2024-02-31;3|",
        "2023.5;1|2023.11;2|2023.2;3|2023.1;4|2023.7;5|",
        "A;1|;2|B;1|;2|",
        "a;1|b;2|c;4|合计;9|",
    ],
    ids=lambda rows: rows[-12:].encode("ascii", "replace").decode(),
)
def test_each_answer_settles_its_question(read_text, rows):
    with pytest.raises(GPStudioError) as caught:
        read_text(f"v;y|{rows}")
    offered = answers(caught.value.message)
    assert offered
    for answer in offered:
        assert answer.label.render("en") != answer.label.render("zh")
        assert f"--{answer.option.replace('_', '-')}" in str(caught.value)
        assert read_text(f"v;y|{rows}", **{answer.option: answer.value}).problems == {}
