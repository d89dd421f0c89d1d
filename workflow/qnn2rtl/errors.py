"""The errors that users see: each names the place, the cause and the remedy."""


class Qnn2RtlError(Exception):
    """Any refusal. The command line prints its message with no traceback."""


class ModelError(Qnn2RtlError):
    """A model, or a stored file, cannot be read or cannot be compiled exactly."""


class OptionError(Qnn2RtlError):
    """An option is wrong, or no design can meet it."""


class DataError(Qnn2RtlError):
    """Samples cannot be read, or do not suit the model."""


class ToolError(Qnn2RtlError):
    """An outside program or framework is missing, or failed."""


class VerificationError(Qnn2RtlError):
    """Two things that must compute the same values do not."""
