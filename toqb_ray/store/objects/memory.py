"""A store that lasts as long as the process, for what a command makes and does not keep."""


class MemoryStore:
    root = "memory"

    def __init__(self) -> None:
        self.objects: dict[str, bytes] = {}

    def get(self, name: str, span: tuple[int, int] | None = None) -> bytes | None:
        data = self.objects.get(name)
        return data[slice(*span)] if data and span else data

    def put(self, name: str, data: bytes) -> None:
        self.objects[name] = data

    def sizes(self, folder: str = "") -> dict[str, int]:
        start = f"{folder}/" if folder else ""
        return {name: len(data) for name, data in sorted(self.objects.copy().items()) if name.startswith(start)}

    def delete(self, names: list[str]) -> None:
        for name in names:
            self.objects.pop(name, None)
