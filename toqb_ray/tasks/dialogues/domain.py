"""What a domain file for dialogues may say, beside what every domain may."""

from typing import Literal

from pydantic import field_validator

from toqb_ray.tasks.dialogues.template import compile_template
from toqb_ray.tasks.domain import DialogueExample, Domain, PromptOptions
from toqb_ray.tasks.preprocess import Preprocess


class DialoguePromptOptions(PromptOptions):
    preprocess: Preprocess | None = None
    """How the paper's prompt, or `template`, shows the dialogue. With neither key, the built-in prompt is used."""
    template: str | None = None
    """Takes the place of the paper's prompt."""

    @field_validator("template")
    @classmethod
    def _compiles(cls, template: str | None) -> str | None:
        if template is not None:
            compile_template(template)
        return template

    @property
    def built_in(self) -> bool:
        return self.preprocess is None and self.template is None


class DialogueDomain(Domain):
    task: Literal["dialogues"] = "dialogues"
    prompt: DialoguePromptOptions = DialoguePromptOptions()
    examples: tuple[DialogueExample, ...] = ()
