"""The one exception and the one warning that unmix raises on purpose."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the cure."""


class SeparationWarning(UserWarning):
    """The result as a whole should not be trusted. Its findings say why."""
