import asyncio

from toqb_ray.llm.embedded.model import EmbeddedModel
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.request import Message, Request


def test_the_converted_model_answers_sensibly_and_says_when_it_was_cut_off():
    model = EmbeddedModel()

    def ask(cap):
        question = (Message("user", "What is the capital of France?"),)
        return asyncio.run(model.complete(Request("", question, 2, cap, {"temperature": 0}), Dialect()))

    assert ["Paris" in choice.text for choice in ask(12).choices] == [True, True]
    short = ask(3)
    assert ([choice.cut_off for choice in short.choices], short.completion_tokens) == ([True, True], 6)
