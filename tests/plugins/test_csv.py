"""CSV as people save it loads right, or is refused with the cause."""

import gzip
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

CLEAN = 'id,name,amount,day\n1,"Müller, Zoë",1234.5,2025-03-01\n2,"The ""Mill""",-0.25,2025-03-13\n3,,7,\n'
ROWS = [(1, "Müller, Zoë", 1234.5, date(2025, 3, 1)), (2, 'The "Mill"', -0.25, date(2025, 3, 13)), (3, None, 7.0, None)]
SEMICOLONS = 'id;name;amount;day\n1;Müller, Zoë;1234.5;2025-03-01\n2;"The ""Mill""";-0.25;2025-03-13\n3;;7;\n'
GERMAN = SEMICOLONS.replace("1234.5", "1.234,5").replace("-0.25", "-0,25")
DOTTED_DATES = CLEAN.replace("2025-03-01", "01.03.2025").replace("2025-03-13", "13.03.2025")
HEADLESS = CLEAN.partition("\n")[2]
SAVED = {
    "clean": (CLEAN, {}),
    "byte-order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "CR": (CLEAN.replace("\n", "\r"), {}),
    "no last newline": (CLEAN.rstrip(), {}),
    "semicolons": (SEMICOLONS, {}),
    "tabs": (SEMICOLONS.replace(";", "\t"), {}),
    "Excel's sep line": ("sep=;\n" + SEMICOLONS, {}),
    "decimal commas": (GERMAN, {}),
    "thousands": (CLEAN.replace("1234.5", '"1,234.5"'), {}),
    "a title": ("Orders, March\n\n" + CLEAN, {}),
    "a padded title": ("Orders;;;\nExported today;;;\n" + SEMICOLONS, {}),
    "empty rows": ("\n" + CLEAN.replace("\n2,", "\n,,,\n\n2,") + ",,,\n", {}),
    "separators at the ends": (CLEAN.replace("\n", ",\n"), {}),
    "typed headings": (" ID , Name,AMOUNT,Day\n" + HEADLESS, {}),
    "spaces": (SEMICOLONS.replace(";", "; ").replace("\n", " \n").replace('" ', '"'), {}),
    "dotted dates": (DOTTED_DATES, {"DATE_FORMAT": "%d.%m.%Y"}),
    "words for null": (CLEAN.replace("3,,7,", "3,NULL,7,n/a"), {"NULL_VALUES": "NULL, n/a"}),
    "totals": (CLEAN + "Total,,1241.25,\n", {"SKIP_FOOTER": "1"}),
    "no header": (HEADLESS, {"HEADER": "id, name, amount, day"}),
    "a wide preamble": ("a,b,c,d\n" + CLEAN, {"SKIP_ROWS": "1"}),
    "Windows-1252": (CLEAN.encode("cp1252"), {"ENCODING": "cp1252"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"ENCODING": "utf-16"}),
}
REFUSED = {
    "Windows-1252": (CLEAN.encode("cp1252"), "is not utf-8 text"),
    "an empty file": ("", "is empty"),
    "no header": (HEADLESS, "line 1: this should be the header"),
    "an open quote": (CLEAN + '4,"Open,1,\n5,Next,2,\n', "line 5: a quoted value does not end"),
    "a short row": (CLEAN + "4,Short\n", "line 5: there are 2 cells"),
    "an unquoted comma": (CLEAN + "4,Lee, Bo,1,2025-03-01\n", "line 5: there are 5 cells"),
    "two files in one": (CLEAN + CLEAN, "line 5: the header comes again"),
    "a repeated heading": ("id,ID\n1,2\n", "two columns are named id"),
    "totals": (CLEAN + "Total,,1241.25,\n", "line 5: this looks like a row of totals"),
    "a stray word": (CLEAN + "4,Bo,n/a,\n", "line 5: amount is 'n/a'"),
    "a point that may be either": ("id;amount\n1;1.234\n", "Set DECIMAL_MARK"),
    "both marks": (SEMICOLONS + "4;Bo;2,5;\n", "line 5: amount is '2,5'"),
    "a date that may be either": ("id,day\n1,01/02/2025\n", "set DATE_FORMAT"),
    "a month by name": ('id,day\n1,1. März 2025\n2,"Mar 2, 2025"\n', "set DATE_FORMAT"),
    "no such date": (CLEAN + "4,Bo,1,2025-02-30\n", "line 5: day is '2025-02-30'"),
}


def load(pod, content, name="orders.csv", **settings):
    return pod.attempt("load", {name: content}, SOURCE=name, **settings)


def loaded(pod, content, **settings):
    outcome = load(pod, content, **settings)
    assert outcome.code == 0, outcome.log
    return pod.rows()


@pytest.mark.parametrize(("content", "settings"), SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_table(duck, content, settings):
    assert loaded(duck, content, **settings) == ROWS == duck.rows("id, name, amount, day")


@pytest.mark.parametrize(("content", "words"), REFUSED.values(), ids=REFUSED)
def test_doubt_is_refused_with_the_cause(duck, content, words):
    error = load(duck, content).error
    assert "orders.csv" in error
    assert words in error
    assert duck.tables() == []


def test_a_compressed_file(pod):
    assert loaded(pod, gzip.compress(CLEAN.encode()), name="orders.csv.gz", own_process=True) == ROWS


def test_codes_keep_their_zeros_and_text_its_line_breaks(pod):
    content = 'zip,phone,card,note\n01067,+4930123,12345678901234567890,"a\nb"\n10115,+4930124,1,\\.\n'
    assert loaded(pod, content) == [
        ("01067", "+4930123", "12345678901234567890", "a\nb"),
        ("10115", "+4930124", "1", "\\."),
    ]


def test_the_last_row_has_a_say_in_the_type(duck):
    loaded(duck, "amount\n" + "1\n" * 150_000 + "0.5\n")
    assert duck.query("select sum(amount) from sales.orders") == [(150_000.5,)]


def test_declared_types_are_exact(pod):
    columns = {
        "COLUMNS": "id: text, Unit Price: decimal(8, 2)\npaid: boolean, at: timestamptz",
        "TIME_ZONE": "Europe/Berlin",
    }
    header = "id,Unit Price,paid,at\n"
    assert loaded(pod, header + "1,0.10,yes,2025-03-01 12:00\n2,19.99,N,2025-03-01T12:00:00Z\n", **columns) == [
        ("1", Decimal("0.10"), True, datetime(2025, 3, 1, 11, tzinfo=UTC)),
        ("2", Decimal("19.99"), False, datetime(2025, 3, 1, 12, tzinfo=UTC)),
    ]
    assert "does not fit the type decimal(8, 2)" in load(pod, header + "1,0.105,no,\n", **columns).error
    assert "if the clocks changed" in load(pod, header + "1,1,no,2025-10-26 02:30\n", **columns).error


def test_a_later_file_takes_the_types_of_the_table(pod):
    merge = {"LOAD_METHOD": "merge", "MERGE_KEY": "id"}
    loaded(pod, "id,zip,amount,day\n1,01067,0.5,2025-03-01\n", **merge)
    assert loaded(pod, "day,id,zip,amount\n,2,10115,3\n", **merge)[1] == (2, "10115", 3.0, None)
