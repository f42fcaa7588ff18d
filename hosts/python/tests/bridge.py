"""Lets the conformance suite drive the installed package over standard input and output: see docs/conformance.md."""

import sys

import paddock_zk
from paddock_zk._abi import Reader, buffer
from paddock_zk._instance import Instance

instances = {}


def answer(op, number, data):
    match op:
        case "create":
            instances[number] = Instance()
        case "call":
            return bytes(instances[number].call(bytearray(data)))
        case "discard":
            instances.pop(number).close()
        case "serve":
            return paddock_zk.start().address
    return b""


while length := sys.stdin.buffer.read(4):
    request = Reader(sys.stdin.buffer.read(int.from_bytes(length)))
    try:
        response = buffer("") + buffer(answer(request.text(), request.int32(), request.buffer()))
    except paddock_zk.PaddockError as error:
        response = buffer(str(error)) + buffer("")
    sys.stdout.buffer.write(buffer(response))
    sys.stdout.buffer.flush()
