"""Formatting and raw disks."""

import os
import re

from safety.effects import Delete, Run, Write
from safety.parse.marks import UNKNOWN
from safety.parse.options import Options
from safety.rules.context import Context
from safety.rules.registry import Findings, checks, phrase_in
from safety.verdict import Rule

RAW_WRITE = Rule("disk.raw-write", "block", "This writes over a raw disk", "Work on an image file instead.")
FORMAT = Rule(
    "disk.format",
    "block",
    "This formats, repartitions or destroys a disk or a volume",
    "Work on an image file, or give your human the command to run.",
)
_DEVICE = (
    r"/dev/(?:[shv]d[a-z*?\[]|xvd|nvme|mmcblk|r?disk|md\d|md/|dm-|mapper/|loop\d|nbd|root|mem$|vg|"
    + UNKNOWN
    + ")"
)
_FORMATTERS = ("mkfs", "newfs", "mke2fs", "mkswap", "mkdosfs", "mkntfs", "blkdiscard")
_DESTRUCTIVE_VERBS = {
    "diskutil": "erasedisk, erasevolume, zerodisk, randomdisk, secureerase, partitiondisk, reformat, "
    "deletecontainer, deletevolume",
    "cryptsetup": "luksformat, erase, lukserase",
    "parted": "mklabel, mktable, rm, mkpart, resizepart",
    "zpool": "destroy, labelclear, create",
    "zfs": "destroy",
    "nvme": "format, sanitize",
}
_DESTRUCTIVE_FLAGS = {
    "wipefs": "-a --all -o --offset",
    "sgdisk": "-Z -z -o -d -n --zap-all --zap --clear --delete --new",
    "mdadm": "--zero-superblock --create -C",
    "hdparm": "--security-erase --security-erase-enhanced",
    "badblocks": "-w",
}


@checks(Write, Delete)
def raw_write(effect: Write | Delete, context: Context) -> Findings:
    if effect.path.startswith("/dev/") and re.match(_DEVICE, effect.path):
        if isinstance(effect, Delete) or effect.how != "attributes":
            yield RAW_WRITE.found(path=effect.path)


@checks(Run)
def format_disk(run: Run, context: Context) -> Findings:
    if not run.program.startswith(_FORMATTERS):
        return
    options = Options(run.args, "-t= -L= -b= -m= -O= -E= -U= -i= -d=")
    if options.operands and not options.only_looks and not _only_images(run, options, context):
        yield FORMAT.found(" ".join(options.operands))


@checks(
    " ".join([*_DESTRUCTIVE_VERBS, *_DESTRUCTIVE_FLAGS]),
    "fdisk sfdisk cfdisk gdisk lvremove vgremove pvremove pvcreate",
)
def repartition(run: Run, context: Context) -> Findings:
    options = Options(run.args)
    if run.program in _DESTRUCTIVE_VERBS:
        destroys = bool(
            phrase_in([word.lower() for word in options.operands], _DESTRUCTIVE_VERBS[run.program])
        )
    elif run.program in _DESTRUCTIVE_FLAGS:
        destroys = options.has(*_DESTRUCTIVE_FLAGS[run.program].split())
    else:
        destroys = bool(options.operands) and not options.has(
            "-l", "--list", "-d", "--dump", "-J", "--json", "-s"
        )
    pretends = (
        options.only_looks
        or options.has("--no-act", "--test")
        or (run.program in ("wipefs", "zfs", "zpool") and options.has("-n"))
    )
    if destroys and not pretends and not _only_images(run, options, context):
        yield FORMAT.found(" ".join(options.operands))


def _only_images(run: Run, options: Options, context: Context) -> bool:
    if any(word.startswith("/dev/") or UNKNOWN in word for word in options.operands):
        return False
    if any(word.startswith("/") and context.places.region(word) == "temp" for word in options.operands):
        return True
    paths = [os.path.join(run.origin.cwd, word) for word in options.operands]
    return any(
        path.endswith((".img", ".raw", ".qcow2", ".ext4", "swapfile")) or os.path.isfile(path)
        for path in paths
    )
