"""The `storage` section of device.yaml."""

from edge.config.section import Bytes, Seconds, Section


class StorageSettings(Section):
    keep_photos: Seconds = 14 * 86400
    photo_quota: Bytes = 5e9
    # Without it, sent records would fill the disk in the end and crowd out every photo.
    record_quota: Bytes = 2e9
    keep_free: Bytes = 500e6
