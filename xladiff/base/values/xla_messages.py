"""The parts of XLA's protobuf schema that reading a snapshot needs. jaxlib has no Python classes for it."""

from functools import cache
from typing import Any, BinaryIO

# For each of XLA's type numbers: the element, and the field of a literal that holds it.
ELEMENTS = {
    1: ("i1", 2), 26: ("i2", 26), 21: ("i4", 21), 2: ("i8", 15), 3: ("i16", 17), 4: ("i32", 4), 5: ("i64", 5),
    27: ("ui2", 27), 22: ("ui4", 22), 6: ("ui8", 3), 7: ("ui16", 16), 8: ("ui32", 6), 9: ("ui64", 7),
    10: ("f16", 11), 16: ("bf16", 13), 11: ("f32", 8), 12: ("f64", 9),
    15: ("complex<f32>", 12), 18: ("complex<f64>", 18),
    19: ("f8E5M2", 19), 20: ("f8E4M3FN", 20), 23: ("f8E4M3B11FNUZ", 23), 24: ("f8E5M2FNUZ", 24),
    25: ("f8E4M3FNUZ", 25), 28: ("f8E4M3", 28), 29: ("f8E3M4", 29), 33: ("f8E8M0FNU", 33),
    32: ("f4E2M1FN", 32), 35: ("f6E3M2FN", 35), 36: ("f6E2M3FN", 36), 37: ("f8E5M3FNU", 37),
}  # fmt: skip
# Other lists are packed at a fixed width, and are taken as bytes: a Python float would change a NaN's bits.
_VARINTS = {"i32": "int32[]", "i64": "int64[]", "ui32": "uint32[]", "ui64": "uint64[]"}


def field_of(element: str) -> str:
    return "of_" + "".join(filter(str.isalnum, element))


_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Layout": {"minor_to_major": (1, "int64[]")},
    "Shape": {
        "element_type": (2, "int32"),
        "dimensions": (3, "int64[]"),
        "tuple_shapes": (4, "Shape[]"),
        "layout": (5, "Layout"),
        "is_dynamic_dimension": (6, "bool[]"),
    },
    "Literal": {
        "shape": (1, "Shape"),
        "tuple_literals": (10, "Literal[]"),
        **{field_of(name): (number, _VARINTS.get(name, "bytes")) for name, number in ELEMENTS.values()},
    },
    "Module": {"schedule": (7, "bytes")},
    "Snapshot": {"arguments": (2, "Literal[]"), "result": (3, "Literal")},
    "Descriptor": {"version": (1, "int32")},
    "Inputs": {"arguments": (1, "Literal[]"), "descriptors": (2, "Descriptor[]")},
    "UnoptimizedSnapshot": {
        "hlo_module": (1, "bytes"),
        "partitions": (2, "Inputs[]"),
        "version": (3, "int32"),
    },
}


def parse(name: str, data: bytes) -> Any:
    return _classes()[name].FromString(data)


def parse_delimited(name: str, file: BinaryIO) -> Any:
    from google.protobuf import proto

    return proto.parse_length_prefixed(_classes()[name], file)


@cache
def _classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    schema = descriptor_pb2.FileDescriptorProto(name="snapshots.proto")
    for name, fields in _MESSAGES.items():
        message = schema.message_type.add(name=name)
        for key, (number, spelled) in fields.items():
            type = spelled.removesuffix("[]")
            label = "LABEL_OPTIONAL" if type == spelled else "LABEL_REPEATED"
            kind = {"type_name": f".{type}"} if type in _MESSAGES else {"type": f"TYPE_{type.upper()}"}
            message.field.add(name=key, number=number, label=label, **kind)
    return dict(message_factory.GetMessages([schema], descriptor_pool.DescriptorPool()))
