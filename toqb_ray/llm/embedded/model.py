"""A small model on the CPU, so that the product can be tried with no key and no server."""

import asyncio
import os

import ctranslate2
from tokenizers import Tokenizer

from toqb_ray.llm.embedded.weights import ensure_model
from toqb_ray.llm.http.dialect import Dialect
from toqb_ray.llm.http.failures import Failure
from toqb_ray.llm.request import Choice, Message, Reply, Request

_START, _END = "<|im_start|>", "<|im_end|>"
_CONTEXT_TOKENS = 8192


class EmbeddedModel:
    def __init__(self) -> None:
        folder = ensure_model()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._generator = ctranslate2.Generator(str(folder), intra_threads=min(os.cpu_count() or 1, 4))

    async def complete(self, request: Request, dialect: Dialect) -> Reply:
        return await asyncio.to_thread(self._generate, request)

    async def close(self) -> None:
        pass

    def _generate(self, request: Request) -> Reply:
        prompt = [token for message in request.messages for token in self._turn(message)]
        prompt += [_START, *self._tokens("assistant\n")]
        if len(prompt) + request.cap > _CONTEXT_TOKENS:
            raise Failure("unfit", f"{len(prompt)} tokens of prompt are too many for the embedded model")
        (result,) = self._generator.generate_batch(
            [prompt],
            num_hypotheses=request.n,
            max_length=request.cap,
            sampling_topk=20,
            sampling_temperature=max(request.sampling.get("temperature", 0.5), 0.01),
            include_prompt_in_result=False,
            return_end_token=True,
            return_scores=True,
        )
        choices = tuple(
            Choice(self._tokenizer.decode(ids, skip_special_tokens=True), tokens[-1:] != [_END], score)
            for ids, tokens, score in zip(result.sequences_ids, result.sequences, result.scores, strict=True)
        )
        return Reply(choices, len(prompt), sum(map(len, result.sequences)))

    def _turn(self, message: Message) -> list[str]:
        return [_START, *self._tokens(f"{message.role}\n{message.content}"), _END, *self._tokens("\n")]

    def _tokens(self, text: str) -> list[str]:
        # A dialogue that spells out a control token must not end the turn.
        ids = self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return [self._tokenizer.id_to_token(number) or "" for number in ids]
