import pytest

ITEM = "food_order.name.item"
ORDER = "I'd like two large beef tacos with salsa, one chicken wrap with no onions, and three Cokes."


@pytest.fixture(scope="module")
def order(prepare):
    items = ["two large beef tacos with salsa", "one chicken wrap with no onions", "three Cokes"]
    return prepare(
        "food",
        ("U: Takeout for two people.", {"food_order.type.retrieval": "Takeout", "food_order.num.people": "two people"}),
        (f"U: {ORDER}", [(ITEM, item) for item in items]),
        ("S: It will be ready in 20 minutes.", {"food_order.time.pickup": "20 minutes"}),
        "U: Great, 20 minutes is fine.",
    )


@pytest.mark.parametrize(
    "query",
    [
        ORDER,
        "For two, to go: 3 Coca-Colas, a chicken wrap (hold the onion) and a couple of big beef tacos with salsa.",
    ],
)
def test_an_order_passes_in_any_wording(order, query):
    assert order.check(query).faults == ()


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (" with salsa", "", "missing"),
        (" with no onions", "", "missing"),
        ("three Cokes", "Coke", "wrong_value"),
        ("three Cokes", "two Cokes", "wrong_value"),
        ("large", "small", "wrong_value"),
        ("beef tacos with salsa, one chicken", "chicken tacos with salsa, one beef", "swapped"),
        ("no onions", "onions", "negation"),
        ("with salsa", "without salsa", "negation"),
        ("Cokes", "Cokes and a brownie", "invented"),
        ("Cokes", "Cokes for six people", "invented"),
        ("Cokes", "Cokes, ready in 20 minutes", "leaked"),
        ("Cokes", "Cokes and a gooseberry flan", "leaked"),
    ],
)
def test_one_change_to_an_order_is_caught(order, kinds, old, new, kind):
    assert kind in kinds(order, ORDER.replace(old, new))


def test_the_gold_has_each_thing_once(prepare):
    item = prepare(
        "food",
        ("U: Some pizza.", {"food_order.type.food": "pizza"}),
        ("U: A pizza, one Coke and one Diet Coke.", [(ITEM, "A pizza"), (ITEM, "one Coke"), (ITEM, "one Diet Coke")]),
        ("U: Make it a large ham pizza.", {ITEM: "a large ham pizza"}),
        ("S: One large ham pizza, right?", {ITEM: "One large ham pizza"}),
    )
    verdict = item.check("I'd like some pizza: a large ham pizza, with a Coke and a Diet Coke.")
    assert [slot.value for slot in verdict.slots] == ["one Coke", "one Diet Coke", "a large ham pizza"]


def test_a_read_back_mends_a_misheard_word(prepare):
    item = prepare(
        "food",
        ("U: A bottle of marlow wine.", {ITEM: "A bottle of marlow wine"}),
        ("S: One bottle of merlot wine, is that right?", {ITEM: "One bottle of merlot wine"}),
        "U: Yes.",
    )
    assert item.check("I'd like a bottle of merlot wine.").ok
    assert not item.check("I'd like a bottle of wine.").ok


@pytest.mark.parametrize(("reply", "with_fries"), [("Sure.", True), ("No, thanks.", False)])
def test_an_offer_is_part_of_the_order_only_if_taken(prepare, reply, with_fries):
    item = prepare(
        "food",
        ("U: One burger.", {ITEM: "One burger"}),
        ("S: Would you like fries?", {ITEM: "fries"}),
        f"U: {reply}",
    )
    assert item.check("I'd like a burger and fries.").ok == with_fries
    assert item.check("I'd like a burger.").ok != with_fries


@pytest.mark.parametrize(("count", "kinds"), [("a", []), ("one", []), ("two", ["wrong_value"])])
def test_an_article_counts_as_one_even_where_the_order_has_the_other_number(prepare, count, kinds):
    items = [(ITEM, "A lamb curry"), (ITEM, "two garlic naans")]
    item = prepare("food", ("U: A lamb curry and two garlic naans.", items))
    assert [fault.kind for fault in item.check(f"I want {count} lamb curry and two garlic naans.").faults] == kinds
