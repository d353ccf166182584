"""Every error that localcal raises on purpose."""


class LocalcalError(Exception):
    """A failure with a known cause, and the step that mends it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class InputError(LocalcalError):
    """A file, a setting or an argument cannot be used."""


class ContractError(LocalcalError):
    """The review's rules are invalid, or are not the ones that were frozen."""


class ModelError(LocalcalError):
    """A model cannot be fetched, loaded or reached, or it stopped answering."""


class StoreError(LocalcalError):
    """The project's database cannot be opened or written."""


class PrivacyError(LocalcalError):
    """Going on would send text somewhere that the user has not allowed."""
