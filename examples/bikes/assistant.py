"""Two versions of a toy assistant for a bicycle shop. The second was "simplified", and now reads 2:30pm as 02:30."""

import re
from datetime import date, timedelta

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
SERVICES = {"puncture": "puncture", "brake": "brakes", "gear": "gears", "full service": "full_service"}


def v1(query: str, today: str) -> list[dict]:
    return respond(query, date.fromisoformat(today), knows_afternoons=True)


def v2(query: str, today: str) -> list[dict]:
    return respond(query, date.fromisoformat(today), knows_afternoons=False)


def respond(query: str, today: date, knows_afternoons: bool) -> list[dict]:
    text = query.lower()
    if order := re.search(r"BK-\d+", query):
        if "cancel" in text:
            reason = {"reason": "ordered_by_mistake"} if "mistake" in text else {}
            return [call("cancel_order", order_id=order[0], **reason)]
        if address := re.search(r"(?:to|is) ((?:Unit )?\d+,? .*\d[A-Z]{2})", query):
            return [call("change_address", order_id=order[0], address=address[1])]
        return [call("track_order", order_id=order[0])]
    service = next((name for word, name in SERVICES.items() if word in text), None)
    if service and (time := re.search(r"at (\d\d?)(?::(\d\d))?(.*)", text)):
        hour = int(time[1]) + 12 * bool(knows_afternoons and re.match(r" ?pm| in the afternoon", time[3]))
        return [
            call("book_repair", date=str(day_in(text, today)), time=f"{hour:02}:{time[2] or '00'}", service=service)
        ]
    return []


def day_in(text: str, today: date) -> date:
    for number, name in enumerate(DAYS):
        if name in text:
            return today + timedelta((number - today.weekday()) % 7)
    return today + timedelta("tomorrow" in text)


def call(name: str, **arguments: str) -> dict:
    return {"name": name, "arguments": arguments}
