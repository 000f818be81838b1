"""HTML as the text that its reader saw. A parser would drop `<order id>` as a tag, so only HTML's own tags go."""

import re
from html import unescape

_BLOCKS = "p|div|br|hr|li|ul|ol|dl|dt|dd|tr|table|thead|tbody|h[1-6]|blockquote|pre|section|figure|center|html|body"
_INLINE = "a|b|i|u|s|em|strong|span|font|code|img|sub|sup|small|big|mark|del|ins|wbr|meta|link|col|colgroup|o:p"
_ATTRIBUTES = r"(?:\s[^<>=]*=[^<>]*+)?\s*/?>"

_SURE_SIGN = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<br\s*/?>|<(?:p|div|img){_ATTRIBUTES}", re.IGNORECASE)
_WRAPPED = re.compile(rf"<(p|div|html){_ATTRIBUTES}.*</(?:{_BLOCKS})>", re.IGNORECASE | re.DOTALL)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[\da-fA-F]{2,5});")
_UNSEEN = re.compile(
    r"<!--.*?(?:-->|$)|<!doctype[^<>]*>|<(head|style|script)\b[^<>]*>.*?(?:</\1>|$)", re.IGNORECASE | re.DOTALL
)
_TAG = re.compile(rf"</?(?:({_BLOCKS})|(td|th)|{_INLINE}){_ATTRIBUTES}", re.IGNORECASE)
_MODEL_TAGS = {
    side: re.compile(rf"\A(?:<({tags})>.*?(?:</\1>\s*|\Z))+", re.DOTALL)
    for side, tags in (("system", "think|thinking|reasoning"), ("user", "tool_response"))
}


def without_model_tags(text: str, side: str) -> str:
    """Some models write their thinking before their answer, and are given a tool's result as the user's words."""
    return _MODEL_TAGS[side].sub("", text)


def without_html(text: str) -> str:
    """For text from a help desk or a spreadsheet, where HTML may start anywhere."""
    if "<" in text and _SURE_SIGN.search(text):
        text = _TAG.sub(lambda tag: "\n" if tag[1] else " " if tag[2] else "", " ".join(_UNSEEN.sub("", text).split()))
        return "\n".join(filter(None, (" ".join(line.split()) for line in unescape(text).split("\n"))))
    return _ENTITY.sub(_character, text).strip() if "&" in text else text


def without_outer_html(text: str) -> str:
    """For a model's messages. Only one that is all HTML is converted: a tag among words was typed by someone."""
    return without_html(text) if text.startswith("<") and _WRAPPED.fullmatch(text) else text


def _character(entity: re.Match[str]) -> str:
    return character if len(character := unescape(entity[0])) == 1 else entity[0]
