"""A file as people save it gives the same episodes as the DataFrame, or an error that says why."""

import csv
import gzip
from pathlib import Path

import pandas as pd
import pytest

from objectives import SuiteConfig, TableError, TableSource, build_suite
from objectives.tables import sheet


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_line(frame, at, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


def written(frame, column, form):
    return frame.assign(**{column: frame[column].map(form, na_action="ignore")})


SAVED = {
    "plain": text,
    "semicolons": lambda f: text(f, sep=";"),
    "decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "byte-order mark": lambda f: "\ufeff" + text(f[f.columns[::-1]]),
    "windows": lambda f: text(f, lineterminator="\r\n"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "title": lambda f: 'Study of "outcome", 2024\nTarget,outcome\n\n' + text(f),
    "title and semicolons": lambda f: "Clinic, north\n;;;\n" + text(f, sep=";", decimal=","),
    "repeated header": lambda f: text(f[:70]) + text(f[70:]),
    "notes of several lines": lambda f: text(
        f.assign(note=[f'one, {n}\n"two" is here\n\nthree' for n in f.index]), sep=";", decimal=","
    ),
    "currency codes": lambda f: text(written(f, "income", "EUR {:.2f}".format)),
    "compound units": lambda f: text(written(f, "ratio", "{} kg/m²".format)),
    "percentages": lambda f: text(written(f, "ratio", "{:.1%}".format), sep=";"),
    "long units": lambda f: text(written(f, "age", "{} months".format)),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "blank rows": lambda f: with_line(f, 9, "\n  \n,,,,,,") + "\n\n",
    "total row": lambda f: text(f) + "Total,5000,1,,,,\n",
    "footnote": lambda f: text(f) + "Provisional figures\n",
    "footnote with a comma": lambda f: text(f) + "Data from the registry, 2024\n",
    "count below": lambda f: text(f) + "n = 120\n",
    "footnotes": lambda f: text(f) + "\nExported in May, by the clinic\n* n = 120\n",
    "code fence": lambda f: f"```csv\n{text(f)}```\n",
    "padded footnote": lambda f: text(f[f.columns[::-1]]) + "Source: registry,,,,,,\n",
    "spaces": lambda f: text(f, sep=" ", na_rep="NA"),
    "spaces and decimal commas": lambda f: text(f, sep=" ", na_rep="NA", decimal=","),
    **{
        f"R's row names with {sep!r}": lambda f, sep=sep: text(
            f.rename(index=str),
            sep=sep,
            index=True,
            index_label=False,
            quoting=csv.QUOTE_NONNUMERIC,
        )
        for sep in " ,\t"
    },
    "trailing separator": lambda f: text(f).replace("\n", ",\n"),
    "pandas index": lambda f: text(f, index=True),
    "header case": lambda f: text(f.rename(columns=lambda name: f" {name.upper()} ")),
    "line break in a name": lambda f: text(f.rename(columns={"income": "income\n(francs)"})),
    "stray spaces": lambda f: text(written(f, "outcome", " {} ".format)),
    "thousands": lambda f: text(written(f, "income", "${:,.2f}".format)),
    "thousands points": lambda f: text(
        written(f, "income", lambda v: f"{v:_.2f}".replace(".", ",").replace("_", ".")),
        sep=";",
        decimal=",",
    ),
    "units": lambda f: text(written(f, "age", "{} years".format)),
    "brackets": lambda f: text(written(f, "ratio", lambda v: f"({-v})" if v < 0 else v)),
    "booleans": lambda f: text(f).replace("True", "TRUE", 9).replace("False", "false"),
    **{
        f"missing as {mark}": lambda f, mark=mark: text(f, na_rep=mark)
        for mark in ["NA", "n/a", "?", "NULL", "-", "None", "#N/A", "."]
    },
    **{
        f"dates as {form}": lambda f, form=form: text(f, date_format=form)
        for form in [
            *["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ"],
            *["%d-%b-%Y", "%d. %B %Y", "%A, %B %d, %Y"],
        ]
    },
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_same_episodes(build, patients, form):
    assert build(SAVED[form](patients)).hash == build(patients).hash


@pytest.mark.parametrize("form", [{}, {"float_format": "%.3f"}, {"sep": ";", "decimal": ","}])
def test_a_missing_mark_is_a_number_however_it_is_spelt(build, patients, form):
    marked = text(patients.fillna({"income": -999}), **form)
    assert build(marked, missing=[-999]).hash == build(patients).hash


def test_digits_of_another_script_are_numbers(build, patients):
    arabic = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")
    saved = text(written(patients, "age", lambda age: str(age).translate(arabic)))
    assert build(saved).hash == build(patients).hash


def test_labels_that_are_equal_only_as_decimals_stay_apart(build, patients):
    sections = written(patients, "outcome", {"mild": "1.1", "None": "1.10", "severe": "1.2"})
    assert "has 3 classes" in build(text(sections)).describe()


def test_timestamps_seconds_apart_stay_apart(build, patients):
    stamps = pd.date_range("2024-05-01", periods=len(patients), freq="5s")
    task = build(patients[["outcome"]].assign(at=stamps)).validation[0].task
    assert len(set(task.x_train[:, 0])) == len(task.x_train)


def test_typing_slips_in_a_tables_settings_are_named():
    assert TableSource.parse("~draft.csv:y").path == "~draft.csv"
    with pytest.raises(ValueError, match="minutes are %M"):
        TableSource(path="a.csv", target="y", date_format="%d/%m/%Y %H:%m")


def test_decimal_commas_in_every_column_do_not_pass_for_separators(build, patients):
    frame = patients[["ratio", "outcome"]].assign(other=patients.age + 0.5)
    assert build(text(frame, sep=";", decimal=",")).hash == build(frame).hash


def test_parquet_and_workbooks_give_the_same_episodes(build, patients, tmp_path):
    patients.to_parquet(tmp_path / "a [1].parquet")
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported in May"]}).to_excel(book, sheet_name="Read me")
        patients.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["A1"] = "A title"
    for name in ["a [1].parquet", "b.xlsx"]:
        assert build(tmp_path / name).hash == build(patients).hash


@pytest.mark.parametrize("suffix", [".xls", ".ods"])
def test_other_workbooks_give_the_episodes_of_their_csv(build, suffix):
    saved = Path(__file__).with_name("clinic.csv")
    assert build(saved.with_suffix(suffix)).hash == build(saved).hash


def test_whole_numbers_in_a_workbook_are_names_and_labels(build, patients, tmp_path):
    frame = patients.assign(outcome=[2, "2", 10, "5more"] * 30).rename(columns={"outcome": 2024})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    suite = build(tmp_path / "a.xlsx", "2024")
    assert "target '2024' has 3 classes: '10' (30), '2' (60), '5more' (30)" in suite.describe()
    assert suite.hash == build(text(frame), "2024").hash


def test_two_sheets_of_one_workbook_are_two_tables(patients, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "b.xlsx") as book:
        patients[:60].to_excel(book, sheet_name="north", index=False)
        patients[60:].to_excel(book, sheet_name="south", index=False)
    tables = [TableSource(path=str(path), target="outcome", sheet=s) for s in ["north", "south"]]
    suite = build_suite(SuiteConfig(tables=tables, cells=1, families=["own"]))
    assert suite.table_hashes.keys() == {"b (north)", "b (south)"}
    assert "b.xlsx (sheet 'south')" in suite.describe()


def test_a_note_that_names_the_target_is_not_a_narrow_tables_header(build, patients):
    frame = patients[["age", "ratio", "member", "outcome"]]
    assert build("Target,outcome\n" + text(frame)).hash == build(frame).hash


def test_a_bad_cell_in_a_workbook_is_named_by_its_row(build, patients, tmp_path):
    frame = patients.astype({"income": object})
    frame.loc[0, "income"] = "unknown"
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=3)
    with pytest.raises(TableError, match="column 'income': 'unknown' on row 5"):
        build(tmp_path / "a.xlsx")


def test_a_workbook_with_two_candidate_sheets_needs_a_choice(build, patients, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "b.xlsx") as book:
        patients[:80].to_excel(book, sheet_name="2023", index=False)
        patients.to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(TableError, match="'2023', '2024' all mention"):
        build(path)
    with pytest.raises(TableError, match=r"no sheet '2024 '. Did you mean '2024'"):
        build(path, sheet="2024 ")
    assert build(path, sheet=2024).hash == build(patients).hash


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
def test_excels_encodings_are_read(build, patients, tmp_path, encoding):
    frame = patients.rename(columns={"outcome": "issue à 30 j"}).replace({"mild": "légère"})
    frame = written(frame, "income", "{:.2f} €".format)
    frame.to_csv(path := tmp_path / "a.txt", index=False, encoding=encoding, sep="\t")
    suite = build(path, "issue à 30 j")
    assert suite.hash == build(frame, "issue à 30 j").hash
    assert "'légère'" in suite.describe()
    assert ("read as Windows-1252 text" in suite.describe()) == (encoding == "cp1252")


def test_a_named_encoding_is_obeyed(build, patients, tmp_path):
    frame = patients.assign(city="Bern").replace({"mild": "łagodny"})
    frame.to_csv(path := tmp_path / "a.csv", index=False, encoding="cp1250")
    assert "'łagodny'" in build(path, encoding="cp1250").describe()
    with pytest.raises(TableError, match="not utf-8 text"):
        build(path, encoding="utf-8-sig")


@pytest.mark.parametrize(
    "name", ["a.csv.gz", "a.tsv.bz2", "A.CSV.xz", "a.csv.zip", "a.tab", "a.data", "a.arff"]
)
def test_other_names_and_packings_of_text_are_read(build, patients, tmp_path, name):
    patients.to_csv(tmp_path / name, index=False)
    suite = build(tmp_path / name)
    assert suite.hash == build(patients).hash
    assert suite.table_hashes.keys() == {name[0]}


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zip"])
def test_a_packed_file_that_is_cut_short_is_refused(build, patients, tmp_path, packing):
    patients.to_csv(path := tmp_path / f"a.csv.{packing}", index=False)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(TableError, match=f"a.csv.{packing} cannot be unpacked"):
        build(path)


def test_the_limit_of_size_holds_for_what_a_packed_file_holds(build, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 10**6)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 300_000))
    with pytest.raises(TableError, match="limit of 1 MB"):
        build(tmp_path / "a.csv.gz")


def test_arff_is_read_with_its_types(build, patients, tmp_path):
    frame = patients.assign(ward=pd.Categorical(patients.age % 3))
    cities = frame.city.str.replace("'", r"\'")
    quoted = frame.assign(city="'" + cities + "'").astype(object).fillna("?")
    rows = "\n".join(",".join(map(str, row)) for row in quoted.itertuples(index=False))
    header = (
        "% Seen in 2023\n@RELATION clinic\n@attribute age integer\n@attribute income real\n"
        "@attribute 'the ratio' integer\n@attribute city string\n"
        '@attribute visit date "yyyy-MM-dd"\n@attribute member {True,False}\n'
        "@attribute outcome {mild,None,severe}\n@attribute ward {0,1,2}\n@data\n"
    )
    (path := tmp_path / "a.arff").write_text(header + rows.replace(" 00:00:00", ""), "utf-8")
    assert build(path).hash == build(frame).hash
    path.write_text(header + "1,2\n")
    with pytest.raises(TableError, match=r"a\.arff cannot be read as ARFF: .*: 1,2"):
        build(path)


def test_a_file_without_a_header_has_columns_named_by_place(build, patients, tmp_path):
    patients.to_csv(path := tmp_path / "a.data", index=False, header=False)
    assert build(path, "column 7").hash == build(patients).hash
    for target in ["outcome", "7"]:
        with pytest.raises(TableError, match="no header, name columns by their place"):
            build(path, target)


def test_a_decimal_comma_in_every_row_is_not_taken_for_row_names(build):
    rows = "".join(f"{n},{n % 7},5,{'ab'[n % 2]}\n" for n in range(80))
    with pytest.raises(TableError, match="row 2: 4 fields"):
        build("id,weight,outcome\n" + rows)


def test_a_footnote_is_named_and_a_cut_row_is_not_one(build, patients):
    summary = build(text(patients) + "\nSource: registry").describe()
    assert "skipped below the table: 1 row(s), from 'Source: registry'" in summary
    for saved in [text(patients) + "51,20", with_line(patients, 115, "Source: registry")]:
        with pytest.raises(TableError, match="fields, starting with"):
            build(saved)


def test_documents_in_a_folder_are_named_and_passed_over(build, patients, tmp_path):
    patients.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "README.txt").write_text("The outcome, by site.\n" * 100)
    (tmp_path / "contacts.txt").write_text("Ask the registry.")
    suite = build(tmp_path)
    assert suite.table_hashes.keys() == {"a"}
    assert "README.txt is not a table" in suite.describe()
    assert "contacts.txt is not a table" in suite.describe()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,3", "row 10: 3 fields"),
        ("1,2,3,Bern, BE,2023-01-01,True,mild", "row 10: 8 fields"),
        ('1,2,3,Bern,2023-01-01,True,"mild', "row 10: .*quotation mark"),
        ("1,about 2,3,Bern,2023-01-01,True,mild", "column 'income': 'about 2' on row 10"),
        ("1,2 kg,3,Bern,2023-01-01,True,mild", "column 'income': '2 kg' on row 10"),
        ("1,2,3,Bern,2023-02-30,True,mild", "column 'visit': '2023-02-30' on row 10"),
        ("1,2,3,Bern,2023-01-01,True,Mild", "'mild' and 'Mild'|'Mild' and 'mild'"),
    ],
)
def test_a_bad_row_is_named_and_never_dropped(build, patients, line, message):
    with pytest.raises(TableError, match=f"table.csv.*({message})"):
        build(with_line(patients, 9, line))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.parquet", b"a,b", "cannot be read as Parquet"),
        ("a.xlsx", b"a,b", "cannot be read as a workbook"),
        ("a.json", b"{}", "Save it as .csv"),
    ],
)
def test_a_file_that_is_no_table_is_refused(build, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TableError, match=f"{name}.*{message}"):
        build(tmp_path / name)


def test_a_missing_file_and_an_empty_folder_are_refused(build, tmp_path):
    with pytest.raises(TableError, match="holds no table"):
        build(tmp_path)
    (tmp_path / "patients.csv").touch()
    with pytest.raises(TableError, match=r"no file .*Did you mean patients\.csv"):
        build(tmp_path / "patient.csv")


def test_tables_past_the_limits_are_refused(build, patients, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sheet.MAX_BYTES + 1)
    with pytest.raises(TableError, match="limit of 200 MB"):
        build(tmp_path / "huge.csv")
    with pytest.raises(TableError, match="limit of 2,000 columns"):
        build(pd.DataFrame(columns=range(2001)))
    monkeypatch.setattr(sheet, "MAX_CELLS", 500)
    patients.to_parquet(tmp_path / "a.parquet")
    for table in [text(patients), tmp_path / "a.parquet", patients]:
        with pytest.raises(TableError, match="limit of 500 cells"):
            build(table)


def test_table_arguments_are_parsed(tmp_path):
    (file := tmp_path / "a:b.csv").touch()
    assert TableSource.parse(f"{file}:Q1: result") == TableSource(
        path=str(file), target="Q1: result"
    )
    assert TableSource.parse(r"C:\data\a.csv:y") == TableSource(path=r"C:\data\a.csv", target="y")
    assert TableSource.parse("openml:31") == TableSource(openml=31)
    assert TableSource.parse("openml:31:job") == TableSource(openml=31, target="job")
    for argument in ["a.csv", "a.csv:", ":y"]:
        with pytest.raises(TableError, match="FILE:TARGET"):
            TableSource.parse(argument)
