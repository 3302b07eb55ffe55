import csv
import datetime
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mien.errors import MienError
from mien.tables import matrix, numbers, read_table, reading, seconds, write_table


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        'id,true value,note\n007,1.5,"a, b; c"\n-3g5,-2,é\n',
        '\ufeffID;True Value;Note\r\n007;1,5;"a, b; c"\r\n-3g5;-2;é\r\n',
        "id\ttrue value\tnote\r007\t1.5\ta, b; c\r-3g5\t-2\té".encode("utf-16"),
        'Study 1, wave 2;;\n;;\n\nid;true value;note;\n007;1,5;"a, b; c";\n\n-3g5;-2;é;\n;;;\n',
        "sep=|\nid | true value | note\n007 | 1.5 | a, b; c\n-3g5 | \N{MINUS SIGN}2 | é\n",
    ],
)
def test_dialects_read_alike(read, content):
    table = read(content)
    assert list(table) == ["id", "true_value", "note"]
    assert table[["id", "note"]].to_numpy().tolist() == [["007", "a, b; c"], ["-3g5", "é"]]
    assert numbers(table, "true_value").tolist() == [1.5, -2]
    assert matrix(read(content, infer=True), ["true_value"]).tolist() == [[1.5], [-2]]


def test_a_workbook_reads_as_text(tmp_path):
    book = openpyxl.Workbook()
    rows = (["007", 1.5], [12, datetime.time(0, 1, 2, 500_000)], ["x", datetime.timedelta(hours=25)])
    for row in (["Title"], [], ["ID", "Start"], *rows):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx")
    assert table["id"].to_dict() == {4: "007", 5: "12", 6: "x"}
    assert seconds(table, "start").tolist() == [1.5, 62.5, 90_000]


def test_times(read):
    table = read("t;x\n90;\n1:30;\n0:01:30,25;\n100:00.5;\n;x\n")
    np.testing.assert_equal(seconds(table, "t").to_numpy(), [90, 90, 90.25, 6000.5, np.nan])
    with pytest.raises(MienError, match="row 2: t '1:75' is not a time"):
        seconds(read("t\n1:75\n"), "t")


@pytest.mark.parametrize("content", ['a,b\n"1,234",x\n', "a;b\n1,234;x\n0.5;x\n", "a;b\n1.234;x\n0,5;x\n"])
def test_thousands_are_never_guessed(read, content):
    with pytest.raises(MienError, match=r"row 2: a '1.234' may hold thousands"):
        numbers(read(content), "a")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\nZoë,3\n".encode("cp1252"), "row 3: this is not UTF-8"),
        ("a,b\n1,2\n1,2,3\n", "row 3: there are more cells"),
        ("a,b\n" + "1,2\n" * 40 + "1,2,3\n", "line 42"),
        ('a,b\n1,"2\n3,4\n', "not a well-formed table"),
        ("\n" * 29 + "a,b\n1,2,3\n", "not a well-formed table"),
        ("a,A\n1,2\n", "two columns named 'a'"),
        ("a," * 30_000, "past the limit"),
    ],
    ids=range(8),
)
def test_faults_are_named(read, content, message):
    with pytest.raises(MienError, match=rf"t\.csv.*{message}"):
        read(content)


def test_size_is_limited_before_reading(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(reading.MAX_BYTES + 1)
    with pytest.raises(MienError, match="larger than the limit"):
        read_table(tmp_path / "t.csv")


def test_a_damaged_workbook_is_named(tmp_path):
    (tmp_path / "t.xlsx").write_text("a,b\n")
    with pytest.raises(MienError, match="not a readable workbook"):
        read_table(tmp_path / "t.xlsx")


def test_written_text_is_never_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-0.5", "plain"]
    write_table(pd.DataFrame({"=head": texts, "number": -1.5}), tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=head", "'=1+1", "'@SUM(A1)", "'-2+3", "'+cmd", "-0.5", "plain"]
    assert rows[1][1] == "-1.5"


def test_numbers_are_written_as_pandas_writes_them(tmp_path):
    table = pd.DataFrame({"a": np.float32([0.1, np.nan]), "b": [1e-7, 2], "c": [1, 2], "d": [True, None]})
    write_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == table.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize("seed", range(40))
def test_what_is_written_reads_back(tmp_path, seed):
    chance = random.Random(seed)
    cells = [
        "".join(chance.choices("ab1 ,;|\t\"'=-\\\né", k=chance.randint(0, 12))).strip() for _ in range(60)
    ]
    table = pd.DataFrame({"id": [f"{n:03}" for n in range(30)], "a": cells[:30], "b": cells[30:]})
    write_table(table, tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").to_numpy().tolist() == table.to_numpy().tolist()


def test_random_bytes_give_a_table_or_a_message(read):
    chance = random.Random(0)
    refused = 0
    for _ in range(300):
        content = bytes(chance.choices(b'a1,,;\t|"\n\n\r .', k=chance.randint(1, 40)))
        try:
            assert read(content, infer=chance.random() < 0.5, header=chance.random() < 0.8).columns.is_unique
        except MienError:
            refused += 1
    assert 0 < refused < 300
