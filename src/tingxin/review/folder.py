"""The files of one review."""

from pathlib import Path

from tingxin.files import read_text, write_text
from tingxin.folders import PRIVATE, SCREENING
from tingxin.review.cases import ScreeningFile
from tingxin.review.store import Store

CONTACT = "contact.txt"


class Folder:
    def __init__(self, path: Path) -> None:
        if (path / PRIVATE / SCREENING).is_file() and not (path / SCREENING).exists():
            path /= PRIVATE  # a release
        self.screening = ScreeningFile(path)  # first, so that no other folder gets a database
        self.store = Store(path)
        self._contact = path / CONTACT

    @property
    def contact(self) -> str:
        """Whom the study tells of a disclosure. Empty if it has named nobody."""
        return read_text(self._contact).strip() if self._contact.is_file() else ""

    def set_contact(self, contact: str) -> None:
        write_text(self._contact, contact + "\n")
