import pytest
from pydantic import ValidationError

from likewise.app.feedback.formats import Document
from likewise.app.search.schemas import SearchBody
from tests.pictures import picture, pictures

pytestmark = pytest.mark.on_both_stores

# Request, body as sent, status, and words that the detail must have.
REFUSALS = [
    ("POST /search", '{"image_id": 99}', 404, "no image with id 99"),
    ("POST /search", '{"image_id": 1, "lens": "nope"}', 404, "no lens named 'nope'"),
    ("POST /search", '{"query_id": "nope"}', 404, "unknown or has expired"),
    ("POST /search", '{"image_id": 1, "relevant": [99]}', 404, "no image with id 99"),
    (
        "POST /search",
        '{"image_id": 1, "relevant": [2], "irrelevant": [2]}',
        422,
        "both relevant and irrelevant",
    ),
    ("POST /search", '{"image_id": 1, "query_id": "a"}', 422, "exactly one of"),
    ("POST /search", "{}", 422, "exactly one of"),
    ("POST /search", '{"image_id": 1, "k": 0}', 422, "`k` must be at least 1."),
    ("POST /search", '{"image_id": 1, "k": 1001}', 422, "`k` must be at most 1,000."),
    ("POST /search", '{"image_id": 1, "k": NaN}', 422, "`k` must be a whole number."),
    ("POST /search", '{"image_id": true}', 422, "`image_id` must be a whole number."),
    ("POST /search", '{"image_id": 99999999999999999999999}', 422, "`image_id` must be at most"),
    ("POST /search", '{"image_id": 1, "kk": 3}', 422, "There is no field `kk`."),
    ("POST /search", '{"image_id": 1, "lens": "\\ud800"}', 422, "`lens` must be text in valid Unicode."),
    ("POST /search", '{"image_id": 1, "\\ud800": 1}', 422, "Unicode"),
    ("POST /search", '{"image_id": ', 422, "not valid JSON"),
    ("POST /search", "[1]", 422, "JSON object"),
    ("POST /feedback", '{"image_id": 1, "relevant": [2], "irrelevant": [2]}', 422, "Image 2 is marked both"),
    ("POST /feedback", '{"image_id": 1, "irrelevant": [1]}', 422, "irrelevant to itself"),
    ("POST /feedback", '{"image_id": 1, "relevant": [], "irrelevant": []}', 422, "at least one"),
    ("POST /feedback", '{"image_id": 1, "relevant": [2, 99]}', 404, "no image with id 99"),
    ("POST /pairs", '{"pairs": [{"a": 1, "b": 2, "similarity": NaN}]}', 422, "must be a finite number."),
    (
        "POST /pairs",
        '{"pairs": [{"a": 1, "b": 2, "similarity": 1.5}]}',
        422,
        "similarity` must be at most 1.",
    ),
    ("POST /pairs", '{"pairs": [{"a": 1, "b": 1, "similarity": 1}]}', 422, "two images"),
    ("POST /pairs", '{"pairs": [{"a": 1, "b": 99, "similarity": 1}]}', 404, "no image with id 99"),
    ("PUT /lenses/new", '{"learner": "magic"}', 422, "Unknown learner 'magic'"),
    ("PUT /lenses/new", '{"learner": null}', 422, "`learner` must be text."),
    ("PUT /lenses/new", '{"descriptors": ["smell"]}', 422, "Unknown descriptor 'smell'"),
    ("PUT /lenses/new", '{"descriptors": []}', 422, "`descriptors` must not be empty."),
    ("PUT /lenses/new", '{"adapt_after": 0}', 422, "`adapt_after` must be at least 1."),
    ("PUT /lenses/new", '{"learner": "rma", "parameters": {"sigma": NaN}}', 422, "'sigma' must be a number"),
    ("PUT /lenses/a%00b", "{}", 422, "`name` has a character that is not allowed"),
    ("POST /lenses/nope/adapt", "", 404, "no lens named"),
    ("GET /images/99", "", 404, "no image with id 99"),
    ("GET /images/99999999999999999999999", "", 422, "`image_id` must be at most"),
    ("GET /images?cursor=nonsense", "", 422, "cursor"),
    ("GET /images?limt=3", "", 422, "There is no field `limt`."),
    ("GET /feedback/99", "", 404, "no feedback with id 99"),
    ("GET /jobs/99", "", 404, "no job with id 99"),
    ("POST /images", "{}", 422, "`files` is required."),
    ("GET /images?date_from=2024-02-30", "", 422, "`date_from` must be a date that exists"),
    ("GET /images?sort=size", "", 422, "`sort` must be 'added', 'date', 'name' or 'source'."),
    ("GET /images?missing=perhaps", "", 422, "`missing` must be true or false."),
    ("GET /images?id=one", "", 422, "`id.0` must be a whole number."),
    (f"GET /images?tag={'x' * 101}", "", 422, "`tag.0` may have at most 100 characters."),
    (f"GET /images?{'&tag=x' * 21}", "", 422, "`tag` may have at most 20 values."),
    ("POST /images/tag", '{"ids": [1], "add": [" "]}', 422, "`add.0` must not be empty."),
    ("POST /images/tag", '{"ids": 1}', 422, "`ids` must be a list."),
    ("POST /search", '{"image_id": 1, "filter": 3}', 422, "`filter` must be a JSON object."),
    ("POST /search", '{"examples": [{}]}', 422, "In `examples.0`, give exactly one of"),
]


def test_bad_requests_are_refused_with_their_cause_and_change_nothing(api):
    api.upload(pictures(3))
    faults = []
    for request, body, status, words in REFUSALS:
        answer = api.refusal(*request.split(), content=body, headers={"Content-Type": "application/json"})
        if answer[0] != status or words not in answer[1]:
            faults.append((request, body, answer))
    assert faults == []
    [lens] = api.get("/lenses")["items"]
    assert (lens["similar_pairs"], lens["dissimilar_pairs"]) == (0, 0)


def test_bad_uploaded_queries_are_refused(api):
    def refusal(content, **form):
        return api.refusal("POST", "/search/upload", files={"file": ("q", content)}, data=form)

    assert "not an image" in refusal(b"words")[1].lower()
    assert refusal(picture(1), k="nan")[0] == 422
    assert refusal(picture(1), lense="x") == (422, "There is no field `lense`.")
    assert refusal(picture(1), lens="x")[0] == 404
    assert api.refusal("POST", "/search/upload", data={"file": "words"}) == (422, "`file` must be a file.")


UNKNOWN = {f"\0{n}": 0 for n in range(5000)}


@pytest.mark.parametrize(
    ("model", "body"),
    [
        (SearchBody, UNKNOWN),
        (SearchBody, {"filter": UNKNOWN, "examples": [UNKNOWN]}),
        (SearchBody, {"exclude": [{"x": 0}] * 5000}),
        (Document, {"judgements": [{"shown": [{"x": 0}] * 50}] * 50}),
    ],
)
def test_a_flood_of_unknown_fields_makes_few_errors(model, body):
    with pytest.raises(ValidationError) as refusal:
        model.model_validate(body)
    assert refusal.value.error_count() < 30
