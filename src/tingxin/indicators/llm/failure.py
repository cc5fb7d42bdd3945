"""A request that gave no usable reply."""


class NoReplyError(Exception):
    """The message becomes a finding's reason.

    It is always in our own words, since a server's may repeat the transcript or the key.
    """
