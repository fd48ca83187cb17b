__attribute__((noinline)) int kept(int value) {
    return value + 1;
}

__attribute__((noinline, weak)) int replaced(int value) {
    return kept(value + 1);
}

int calls_both(int value) {
    return kept(value) + replaced(value);
}

int jumps_to_kept(int value) {
    return kept(3 * value);
}

int jumps_to_replaced(int value) {
    return replaced(5 * value);
}

int calls_and_jumps(int value) {
    return replaced(kept(value));
}
