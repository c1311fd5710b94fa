"""Numeric functions with no types. `loops.tin` has their typed twins."""

# mypy: ignore-errors
# ruff: noqa: ANN001, ANN201


def leibniz(n):
    total = 0
    sign = 1.0
    for k in range(n):
        total += sign / (2 * k + 1)
        sign = -sign
    return 4 * total


def mandelbrot(n):
    inside = 0
    for row in range(n):
        for column in range(n):
            real, imaginary = column * (3.0 / n) - 2.0, row * (2.0 / n) - 1.0
            x = y = 0.0
            turns = 0
            while turns < 100 and x * x + y * y <= 4.0:
                x, y = x * x - y * y + real, 2.0 * x * y + imaginary
                turns += 1
            inside += turns == 100
    return inside


def collatz(n):
    steps = 0
    for number in range(1, n):
        while number != 1:
            number = 3 * number + 1 if number % 2 else number // 2
            steps += 1
    return steps


def generator(n):
    state = 1
    for _ in range(n):
        state = (state * 48271 + 11) % 2147483647
    return state


def primes(n):
    count = 0
    for number in range(2, n):
        divisor = 2
        while divisor * divisor <= number and number % divisor != 0:
            divisor += 1
        count += divisor * divisor > number
    return count
