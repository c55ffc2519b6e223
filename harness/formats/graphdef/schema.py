"""The protobuf messages of a GraphDef, built when first needed. Names and numbers are TensorFlow's."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

PACKAGE = "tensorflow"

# In the order of their numbers.
TYPES = """
    INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16
    QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2 FLOAT8_E4M3FN
    FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2 FLOAT4_E2M1FN
""".split()  # noqa: SIM905
_REFERENCE_OFFSET = 100

# Each field is `name number type`, and `*` repeats a type. Nothing looks inside an `Unread`.
# Names are bytes, so that one that is not UTF-8 can still be shown.
_MESSAGES = {
    "GraphDef": "node 1 NodeDef*, library 2 Unread, version 3 int32, versions 4 Unread, debug_info 5 Unread",
    "NodeDef": """name 1 bytes, op 2 bytes, input 3 bytes*, device 4 bytes, attr 5 AttrEntry*,
        experimental_debug_info 6 Unread, experimental_type 7 Unread""",
    "AttrEntry": "key 1 bytes, value 2 AttrValue",
    "AttrValue": """list 1 ListValue, s 2 bytes, i 3 int64, f 4 float, b 5 bool, type 6 DataType,
        shape 7 TensorShapeProto, tensor 8 TensorProto, placeholder 9 bytes, func 10 Unread""",
    "ListValue": """s 2 bytes*, i 3 int64*, f 4 float*, b 5 bool*, type 6 DataType*,
        shape 7 TensorShapeProto*, tensor 8 TensorProto*, func 9 Unread*""",
    "TensorShapeProto": "dim 2 Dim*, unknown_rank 3 bool",
    "Dim": "size 1 int64, name 2 bytes",
    "TensorProto": """dtype 1 DataType, tensor_shape 2 TensorShapeProto, version_number 3 int32,
        tensor_content 4 bytes, float_val 5 float*, double_val 6 double*, int_val 7 int32*,
        string_val 8 bytes*, scomplex_val 9 float*, int64_val 10 int64*, bool_val 11 bool*,
        dcomplex_val 12 double*, half_val 13 int32*, resource_handle_val 14 Unread*, variant_val 15 Unread*,
        uint32_val 16 uint32*, uint64_val 17 uint64*, float8_val 18 bytes""",
    "MetaGraphDef": "meta_info_def 1 Unread, graph_def 2 GraphDef",
    "SavedModel": "saved_model_schema_version 1 int64, meta_graphs 2 MetaGraphDef*",
    "Unread": "",
}


def new(message: str) -> Any:
    """An empty message of one of the types above."""
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"{PACKAGE}.{message}"))()


def field_names(message: str) -> list[str]:
    return [name for name, _, _ in _fields(message)]


def type_name(number: int) -> str:
    return f"DT_{TYPES[number]}" if 0 <= number < len(TYPES) else f"type {number}"


def _fields(message: str) -> list[list[str]]:
    return [field.split() for field in _MESSAGES[message].split(",") if field]


@cache
def _pool() -> descriptor_pool.DescriptorPool:
    # A pool of our own, so that nothing clashes in a process that has imported TensorFlow.
    pool = descriptor_pool.DescriptorPool()
    file = descriptor_pb2.FileDescriptorProto(name="graph.proto", package=PACKAGE, syntax="proto3")
    types = file.enum_type.add(name="DataType")
    for number, name in enumerate(TYPES):
        types.value.add(name=f"DT_{name}", number=number)
        types.value.add(name=f"DT_{name}_REF", number=number + _REFERENCE_OFFSET)
    for name in _MESSAGES:
        _describe(file.message_type.add(name=name))
    pool.Add(file)
    return pool


def _describe(message: descriptor_pb2.DescriptorProto) -> None:
    for name, number, declared in _fields(message.name):
        kind = declared.rstrip("*")
        field = message.field.add(name=name, number=int(number))
        field.label = field.LABEL_OPTIONAL if kind == declared else field.LABEL_REPEATED
        if kind.islower():
            field.type = field.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type = field.TYPE_MESSAGE if kind in _MESSAGES else field.TYPE_ENUM
            field.type_name = f".{PACKAGE}.{kind}"
    if message.name == "AttrValue":
        message.oneof_decl.add(name="value")
        for field in message.field:
            field.oneof_index = 0
