"""The error that every layer raises for something the user can mend."""


class InputError(ValueError):
    """Bad input. The command line prints the message, without a traceback, and exits with 2."""


class DeviceError(InputError):
    """The device that was asked for cannot be used."""
