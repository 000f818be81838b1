"""What most people write first: AsyncOpenAI as it comes, behind a semaphore."""

import asyncio
import json
import sys
from pathlib import Path

import openai

job = json.loads(Path(sys.argv[1]).read_text())


async def main():
    client, slots = openai.AsyncOpenAI(base_url=job["url"], api_key="none"), asyncio.Semaphore(job["in_flight"])

    async def ask(prompt, file):
        async with slots:
            try:
                reply = await client.chat.completions.create(
                    model="sim", messages=[{"role": "user", "content": prompt}], n=job["n"], max_tokens=job["cap"]
                )
            except openai.APIError:
                return
        print(json.dumps([choice.message.content for choice in reply.choices]), file=file)

    with Path(job["output"]).open("w") as file:
        await asyncio.gather(*(ask(prompt, file) for prompt in job["prompts"]))


asyncio.run(main())
