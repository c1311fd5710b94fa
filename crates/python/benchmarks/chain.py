"""Builds a chain of branches with as many instructions as the argument says, for counting under valgrind."""

import sys

import tinsmith


def build(size: int) -> None:
    with tinsmith.Module().function("chain", ["ptr"]) as builder:
        [address], total, one = builder.params, builder.variable("i32"), builder.iconst("i32", 1)
        builder.set(total, one)
        for offset in range(0, size, 6):
            update, join = builder.block(), builder.block()
            loaded, before = builder.load("i32", address, offset=offset), builder.get(total)
            builder.brnz(loaded, update, join)
            builder.switch_to(update)
            result = builder.iadd(builder.imul(before, loaded), one)
            builder.set(total, result)
            builder.store(address, result, offset=offset)
            builder.jump(join)
            builder.switch_to(join)
        builder.return_()


if __name__ == "__main__":
    build(int(sys.argv[1]))
