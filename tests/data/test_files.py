import csv
import datetime
import gzip
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsub_allennlp.core.errors import InputError
from wsub_allennlp.core.values import Example, Span
from wsub_allennlp.data.files import match_labels, open_records, read_labelled, read_unlabelled
from wsub_allennlp.data.formats import jsonl
from wsub_allennlp.data.limits import MAX_TEXT
from wsub_allennlp.data.locations import bundled
from wsub_allennlp.data.output import check_output, write_rows
from wsub_allennlp.data.readers import FileReader


def pairs(labelled):
    return [(row.text, row.label) for row in labelled.rows]


def table(*rows):
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return content.getvalue()


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return book


def test_a_spreadsheet_export_with_every_quirk(write):
    path = write('\ufefftext;label\r\n"late; again\nsaid ""soon""";Negative \r\n;\r\n', "a.csv")
    labelled = read_labelled(path)
    assert pairs(labelled) == [('late; again\nsaid "soon"', "Negative")]
    assert (labelled.lines, labelled.skipped) == ([2], [(4, "empty row")])
    with pytest.raises(InputError, match=r"'body'. The columns are 'text', 'label'"):
        read_labelled(path, text="body")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Tickets, May\n\n TEXT ,Label\n"café, late",bad\nok,good\n'),
        ("a.csv", "sep=|\ntext|label\ncafé, late|bad\nok|good"),
        ("a.csv", 'text, label\r\r\n"café, late", bad\r\r\nok, good\r\r\n'),
        ("a.csv", 'label,text\rbad,"café, late"\rlabel,text\rgood,ok\r'),
        ("a.csv", "text;label;;\ncafé, late;bad;;\nok;good\n".encode("cp1252")),
        ("a.txt", "text\tlabel\r\ncafé, late\tbad\r\nok\tgood\r\n".encode("utf-16")),
        ("A.TSV.GZ", gzip.compress("text\tlabel\ncafé, late\tbad\nok\tgood\n".encode(), mtime=0)),
        ("a.csv", "id;Review;Sentiment\n1;café, late;bad\n2;ok;good\n3;one more of them too;\n"),
        ("a.txt", '{"Text": "café, late", "LABEL": ["bad"]}\n\n{"text": "ok", "label": "good"}'),
        ("a.json", '{"rows": [{"text":"café, late","label":"bad"}, {"text":"ok","label":"good"}]}'),
        (
            "a.json",
            '[["café, late", {"cats": {"bad": 1, "good": 0}}], ["ok", {"cats": {"good": 1}}]]',
        ),
    ],
)
def test_layouts_agree(write, name, content):
    assert pairs(read_labelled(write(content, name))) == [("café, late", "bad"), ("ok", "good")]


def test_values_stay_the_strings_they_were(write):
    values = ["NA", "null", "007", "1.10", "1.1", "[deleted]", "'=1"]
    path = write(table(["text", "label"], *zip(values, values, strict=True)), "a.csv")
    assert pairs(read_labelled(path)) == list(zip(values, values, strict=True))


def test_quotes_in_unquoted_tsv_are_text(write):
    path = write('text\tlabel\n"Great" value\tgood\n"never again\tbad\n', "a.tsv")
    assert list(read_unlabelled(path)) == ['"Great" value', '"never again']


def test_a_single_column_is_not_split_at_commas(write):
    records = open_records(write("text\nlate, again\n\nfine\n\n", "a.csv"))
    assert [record.text for record in records] == ["late, again", "", "fine"]


def test_odd_headers_and_ragged_rows_lose_nothing(write):
    records = open_records(write("n,n,,text\n1,2,3,a,extra\n4\n", "a.csv"))
    assert records.columns == ["n", "n_2", "column_3", "text", "column_5"]
    assert [list(record.fields.values()) for record in records] == [
        ["1", "2", "3", "a", "extra"],
        ["4", "", "", "", ""],
    ]


def test_an_unquoted_comma_makes_no_label(write):
    labelled = read_labelled(write("text,label\na,good\nlate, again,bad\nb,good,note\n", "a.csv"))
    assert pairs(labelled) == [("a", "good"), ("b", "good")]
    assert [line for line, reason in labelled.skipped if "more cells" in reason] == [3]


def test_spellings_of_a_label_are_one_label(write):
    train = read_labelled(write("text,label\na,not  OK\nb,Not ok\nc, Not ok\nd,not ok.\n", "a.csv"))
    test = read_labelled(write("text,label\na,NOT OK\nb,new\n", "b.csv"))
    assert (train.labels, match_labels(train, test).labels) == (["Not ok"], ["Not ok", "new"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "subject,body,label\nmy box is late,it never came here,x\n", "--text"),
        ("a.csv", "ticket,complaint,label\n17,it never came here,x\n", "--text"),
        ("a.csv", "text,category,team\na,x,p\nb,y,p\nc,x,q\n", "--label"),
        ("a.csv", "text,label,entities\nin Lyon,x,Lyon:LOC\n", "either 'label' or 'entities'"),
        ("a.csv", "text,Text,label\na,b,x\n", "either 'text' or 'Text'"),
        ("a.csv", "it never came,bad\nall is well,good\n", "add a header row"),
        ("a.csv", 'text,label\na,x\n"open,y\nb,z\n', "line 3: a quoted cell"),
        ("a.csv", "note,via,label\nall is well,mail,x\nit is late,text,y\n", "'note', 'via'"),
        ("a.csv", "text,label\n", "no usable labelled rows"),
        ("a.csv", "", "is empty"),
        ("a.txt", "just some text\n", "no labels"),
        ("a.txt", "ship O\nLyon\n", "line 2: .*tag of 'Lyon' is missing"),
        ("a.xls", "", "Save it as .xlsx"),
        ("a.xlsx", "text,label\n", "not a readable .xlsx"),
        ("a.json", '[{"text": "a", "label": "x"},\n', "not JSON"),
        ("a.json", '[{"text": "a", "label": [[0, 5, "X"]]}]', "item 1: .*outside the text"),
        ("a.jsonl", '{"text": "a", "label": ["x", "y"]}', "line 1: .*several values"),
        *(
            pytest.param("a.jsonl", '{"a":' * n + "1" + "}" * n, "too deeply nested", id=f"deep{n}")
            for n in (201, 45_000, 500_000)
        ),
        pytest.param(
            "a.csv", f"text,label\n{'a' * (MAX_TEXT + 1)},x", "line 2: .*limit", id="text"
        ),
    ],
)
def test_unclear_files_are_refused(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_labelled(write(content, name))


TEXT = "\U0001f4e6 to Lyon "
STUDIO = {"start": 6, "end": 10, "text": "Lyon", "labels": ["LOC"]}  # In UTF-16 units
EXPORTS = [
    [TEXT, {"entities": [[5, 9, "LOC"]]}],
    {"text": TEXT, "ents": [{"start": 5, "end": 9, "label": "LOC"}], "tokens": [{"id": 0}]},
    {"text": TEXT, "spans": [{"start": 4, "end": 10, "label": "LOC"}]},
    {"id": 1, "text": TEXT, "label": [[5, 9, "LOC"]], "Comments": []},
    {"text": TEXT, "entities": [{"id": 3, "label": "LOC", "start_offset": 5, "end_offset": 9}]},
    {"text": TEXT, "label": [STUDIO]},
    {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": [{"value": STUDIO}]}]},
]


@pytest.mark.parametrize("record", EXPORTS)
def test_annotation_tools_agree(write, record):
    files = {"a.jsonl": json.dumps(record), "a.json": json.dumps([record], indent=2)}
    if "text" in record:
        cells = [value if name == "text" else json.dumps(value) for name, value in record.items()]
        files |= {"a.csv": table(record, cells), "b.csv": table(record, record.values())}
    for name, content in files.items():
        (row,) = read_labelled(write(content, name)).rows
        assert (row.text, row.entities) == (TEXT, (Span(5, 9, "LOC"),)), name


def test_label_studio_tasks_without_one_answer_are_skipped(write):
    def task(*choices):
        done = [{"result": [{"value": {"choices": [choice]}}]} for choice in choices]
        return {"data": {"text": "a"}, "annotations": done}

    labelled = read_labelled(write(json.dumps([task("x", "x"), task(), task("x", "y")]), "a.json"))
    assert (pairs(labelled), labelled.unit) == ([("a", "x")], "item")
    assert [(line, reason[:24]) for line, reason in labelled.skipped] == [
        (2, "nobody annotated it"),
        (3, "its annotations disagree"),
    ]


@pytest.mark.parametrize(
    ("text", "cell", "spans"),
    [
        ("Acme in Lyon", " Lyon : LOC;Acme:ORG; ", [(0, 4, "ORG"), (8, 12, "LOC")]),
        ("Acme in Lyon", "lyon:LOC, Acme:ORG", [(0, 4, "ORG"), (8, 12, "LOC")]),
        ("Lyon, Lyonnais, Lyon", "Lyon:LOC", [(0, 4, "LOC"), (16, 20, "LOC")]),
        ("Paris in Paris", "Paris:PER; Paris:LOC", [(0, 5, "PER"), (9, 14, "LOC")]),
        ("York, New York", "York:PER; New York:LOC", [(0, 4, "PER"), (6, 14, "LOC")]),
        ("Bill will bill", "Bill:PER", [(0, 4, "PER")]),
        ("Re: A, Inc at 10:30", "Re: A, Inc:ORG; 10:30:TIME", [(0, 10, "ORG"), (14, 19, "TIME")]),
        ("by A; B", "A; B:ORG", [(3, 7, "ORG")]),
        ("我在北京住", "北京:LOC", [(2, 4, "LOC")]),
        ("nothing", "", []),
    ],
)
def test_entities_typed_in_a_cell(write, text, cell, spans):
    (row,) = read_labelled(write(table(["text", "entities"], [text, cell]), "a.csv")).rows
    assert row.entities == tuple(Span(*span) for span in spans)


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("Lyons:LOC", "'Lyons' is not in the text"),
        ("Ly:LOC", "inside a longer word"),
        ("Lyon", "not a name and its type"),
        ("Lyon:LOC, to", "not a name and its type"),
        ("Lyon:LOC; Lyon:PER", "2 types and 1 mentions"),
    ],
)
def test_a_mistyped_entity_skips_its_row(write, cell, reason):
    path = write(table(["text", "entities"], ["fine", ""], ["to Lyon", cell]), "a.csv")
    ((line, given),) = read_labelled(path).skipped
    assert line == 3 and reason in given


def test_the_values_tell_the_task(write):
    assert (
        read_labelled(write("text,label\n" + "to Lyon,Lyon:LOC\n" * 9, "a.csv")).task == "tagging"
    )
    assert read_labelled(write("text,label\nwhere?,LOC:city\n", "a.csv")).task == "classification"


@pytest.mark.parametrize("name", ["eng.train", "a.tsv", "a.conll"])
def test_conll_keeps_its_own_tokens(write, name):
    labelled = read_labelled(write("\nto\to\nLe\tb-loc\nMans!\tE-LOC\n\nA\tI-Loc\n", name))
    assert [row.entities for row in labelled.rows] == [(Span(3, 11, "loc"),), (Span(0, 1, "loc"),)]
    assert (labelled.rows[0].example().words, labelled.lines) == (("to", "Le", "Mans!"), [2, 6])


def test_plain_text_is_a_row_a_line_whatever_the_column_is_called(write):
    path = write('text, please\n\n"plan B-side"\n')
    assert list(read_unlabelled(path, "body")) == ["text, please", '"plan B-side"']


def test_the_sample_tickets_are_all_usable():
    labelled = read_labelled(bundled("fixtures") / "tickets/labelled.csv")
    assert (len(labelled.rows), labelled.labels) == (400, ["LOC", "ORG", "PER"])


def test_workbook_cells_become_what_they_show():
    values = [7, 1.0, 0.1 + 0.2, True, datetime.date(2024, 1, 2), "007", "=A2", "#N/A"]
    rows = [["Tickets"], [], ["Text", "Label"], *(["a", value] for value in values)]
    book = workbook(Notes=[["read me"]], Data=rows, Old=rows, hidden=["Old"])
    book["Data"]["B4"].number_format = "0000"
    book["Data"]["B90"].number_format = "0.0"
    book.save("book.xlsx")
    labelled = read_labelled("book.xlsx")
    assert [row.label for row in labelled.rows] == ["0007", "1", "0.3", "TRUE", "2024-01-02", "007"]
    assert [line for line, reason in labelled.skipped] == [10, 11]


def test_two_sheets_of_texts_are_refused():
    workbook(May=[["text"], ["a"]], June=[["text"], ["b"]])
    with pytest.raises(InputError, match=r"sheets \['May', 'June'\]"):
        open_records("book.xlsx")


def test_a_workbook_that_expands_too_far_is_refused():
    workbook(Data=[["text"], ["a"]])
    with zipfile.ZipFile("book.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 20_000_000)
    with pytest.raises(InputError, match="expands to 20 MB"):
        open_records("book.xlsx")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('a\n"],{', max_size=30), min_size=1, max_size=8), st.booleans())
def test_json_is_read_across_blocks(tmp_path_factory, texts, array):
    path = tmp_path_factory.mktemp("blocks") / "a.json"
    rows = [{"text": text} for text in texts]
    path.write_text(json.dumps(rows, indent=1) if array else "\r\n".join(map(json.dumps, rows)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonl, "BLOCK", 7)
        assert [(one.line, one.text) for one in open_records(path)] == list(enumerate(texts, 1))


@pytest.mark.parametrize(
    ("name", "head", "row", "tail"),
    [
        ("a.csv", "text\n", "{}\n", "café\n"),
        ("a.json", "[", '{{"text": "{}"}},', '{"text": "café"}]'),
        ("a.conll", "", "{} O\n\n", "café O\n"),
    ],
)
def test_streaming_holds_little_and_a_late_byte_decides_the_encoding(write, name, head, row, tail):
    path = write((head + row.format("a" * 1000) * 4000 + tail).encode("cp1252"), name)
    tracemalloc.start()
    try:
        write_rows("out.csv", (record.fields for record in open_records(path)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
    assert list(read_unlabelled("out.csv"))[4000:] == ["café"]


def predicted(text, **fields):
    return {"text": text, **fields, "sent": None, "edits": [], "error": None}


RISKY = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", " =1", "'=1"]
HARMLESS = ["-5", "+44 20", "-1.5e3", "-", "007", "#N/A", "'tis"]


def test_no_cell_becomes_a_formula(tmp_path):
    rows = [{"=name": value} for value in RISKY + HARMLESS]
    write_rows("a.csv", rows)
    with (tmp_path / "a.csv").open(newline="") as stream:
        cells = [cell for (cell,) in csv.reader(stream)]
    assert cells == [f"'{value}" for value in ["=name", *RISKY]] + HARMLESS
    write_rows("a.xlsx", rows)
    column = openpyxl.load_workbook("a.xlsx").active["A"]
    assert [cell.value for cell in column] == ["=name", *RISKY, *HARMLESS]
    assert {cell.data_type for cell in column} == {"s"}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.parquet", "new/a.jsonl"])
def test_output_reads_back(name):
    texts = [*RISKY, *HARMLESS, 'é\0\x1b[0m\r\n"b",\t\u2028_x001B_', "\U0001f4e6" * 20_000]
    first = {"start": 0, "end": 1, "label": "X"}
    rows = [
        predicted(text, entities=[first | {"text": text[0]}] if text[0].strip() else [])
        for text in texts
    ]
    write_rows(name, [*rows, predicted("failed", entities=None) | {"error": "no", "late": "1"}])
    labelled = read_labelled(name)
    assert [row.text for row in labelled.rows] == texts
    assert (labelled.rows[0].entities, len(labelled.skipped)) == ((Span(0, 1, "X"),), 1)
    assert list(open_records(name))[-1].fields["late"] == "1"


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"])
def test_a_failed_write_leaves_the_old_file(write, tmp_path, name):
    def rows():
        yield {"text": "a"}
        raise KeyboardInterrupt

    path = write("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_rows(path, rows())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pdf", "end the output's name"), ("file/a.csv", "cannot write"), ("a.xlsx", "sheet holds")],
)
def test_impossible_output_is_refused_early(write, name, message):
    write("", "file")
    with pytest.raises(InputError, match=message):
        check_output(name, 2_000_000)


def test_written_examples_read_back(tmp_path):
    examples = [Example.from_text("to Lyon \ud83d", entities=[Span(3, 7, "LOC")])]
    jsonl.write_examples("a.jsonl", examples)
    assert [row.example() for row in jsonl.read_jsonl(tmp_path / "a.jsonl")] == examples


def test_the_file_reader(write):
    write("q,a\none,Yes\ntwo,\nthree,no\n", "train.csv")
    write("q,a\nfour,YES\n", "dev.csv")
    write("five\n", "more.txt")
    reader = FileReader(text_column="q", label_column="a")
    examples = reader.examples("train.csv + dev.csv + more.txt")
    assert [example.label for example in examples] == ["Yes", "no", "Yes", None]
    selected = reader.examples("train.csv#1:")
    assert [one.text for one in reader.as_given().examples("train.csv")] == ["one", "two", "three"]
    assert reader.examples("train.csv#1:") == selected
