"""The topics of one device."""


class Topics:
    def __init__(self, site: str, device: str) -> None:
        self._root = f"perch/{site}/{device}"
        self.status = f"{self._root}/status"
        self.commands = f"{self._root}/commands"
        self.replies = f"{self._root}/replies"

    def records(self, station: str) -> str:
        return f"{self._root}/records/{station}"

    def latest(self, station: str) -> str:
        return f"{self._root}/latest/{station}"
