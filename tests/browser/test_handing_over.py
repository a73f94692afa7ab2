from tests.app.images.test_sets import rows_of
from tests.browser.steps import after_search, mark, results


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_a_search_is_handed_over_as_the_user_sees_it(open_page, demo):
    page = open_page(demo, "#/search?image=1")
    names = results(page)
    mark(page, 0, "Wrong")
    like = f"Like {demo.get('/images/1')['name'].rpartition('.')[0]}"
    name, table = saved(page, "List as CSV")
    rows = rows_of(table)
    assert name == f"{like}.csv" and [row["path"].rpartition("/")[2] for row in rows] == names[1:]
    assert (rows[0]["rank"], rows[-1]["rank"]) == ("1", "19")
    assert float(rows[0]["closeness"]) > float(rows[-1]["closeness"])
    name, sheet = saved(page, "Contact sheet")
    assert name == f"{like}.html" and sheet.count(b"% close</span>") == 19

    mark(page, 1, "Right")
    refined = after_search(page, page.get_by_role("button", name="Refine").click)
    for name in (refined[4], refined[2], names[1]):
        page.get_by_label(f"Select {name}").check()
    name, table = saved(page, "List as CSV")
    rows = [(row["path"].rpartition("/")[2], bool(row["closeness"])) for row in rows_of(table)]
    assert (name, rows) == (f"{like}.csv", [(names[1], True), (refined[2], True), (refined[4], True)])


def test_a_collection_is_handed_over_with_its_chances(open_page, demo):
    made = demo.post("/collections", name="Blüten", relevant=[1, 2], irrelevant=[200])
    name, table = saved(open_page(demo, f"#/collections?id={made['id']}"), "List as CSV")
    assert name == "Blüten.csv" and rows_of(table)[0]["chance"] == "1.0"
