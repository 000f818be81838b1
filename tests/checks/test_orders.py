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
        ("three Cokes", "Coke", "missing"),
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


def test_a_self_correction_leaves_only_what_follows_it(prepare):
    span = "one shrimp I mean chicken pasta"
    checklist = prepare("food", (f"U: I want {span}.", {ITEM: span}))
    assert [slot.value for slot in checklist.slots] == ["chicken pasta"]
    assert checklist.check("I want one chicken pasta.").ok


def test_a_read_back_mends_a_misheard_word(prepare):
    checklist = prepare(
        "food",
        ("U: A bottle of marlow wine.", {ITEM: "A bottle of marlow wine"}),
        "S: One bottle of merlot wine, is that right?",
        "U: Yes.",
    )
    assert checklist.check("I'd like a bottle of merlot wine.").ok
    assert not checklist.check("I'd like a bottle of wine.").ok


@pytest.mark.parametrize(("reply", "with_fries"), [("Sure.", True), ("No, thanks.", False)])
def test_an_offer_is_part_of_the_order_only_if_taken(prepare, reply, with_fries):
    checklist = prepare(
        "food",
        ("U: One burger.", {ITEM: "One burger"}),
        ("S: Would you like fries?", {ITEM: "fries"}),
        f"U: {reply}",
    )
    assert checklist.check("I'd like a burger and fries.").ok == with_fries
    assert checklist.check("I'd like a burger.").ok != with_fries


def test_an_unannotated_order_is_checked_from_its_turns(prepare, kinds):
    checklist = prepare("food", f"U: {ORDER}")
    assert checklist.verified_by == ("turns",)
    assert checklist.check(ORDER).ok
    assert kinds(checklist, ORDER.replace(", and three Cokes", "")) == {"missing"}


@pytest.mark.parametrize(("count", "kinds"), [("a", []), ("one", []), ("two", ["wrong_value"])])
def test_an_article_counts_as_one_even_where_the_order_has_the_other_number(prepare, count, kinds):
    items = [(ITEM, "A lamb curry"), (ITEM, "two garlic naans")]
    checklist = prepare("food", ("U: A lamb curry and two garlic naans.", items))
    assert [fault.kind for fault in checklist.check(f"I want {count} lamb curry and two garlic naans.").faults] == kinds
