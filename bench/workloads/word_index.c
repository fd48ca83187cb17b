// Counts generated words in a balanced tree, then ranks them with a merge sort: recursion, calls
// through pointers and the allocator. Usage: word_index ROUNDS
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 40000, LONGEST = 7 };

struct word {
    struct word *side[2];
    int height, count;
    char text[LONGEST + 1];
};

typedef int order(const struct word *a, const struct word *b);

static unsigned long seed = 1;

unsigned draw(unsigned below) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(seed >> 33) % below;
}

void invent(struct word *word) {
    *word = (struct word){.height = 1, .count = 1};
    for (unsigned i = 0, length = 1 + draw(LONGEST); i < length; i++)
        word->text[i] = (char)('a' + draw(1 + draw(12)));
}

int by_text(const struct word *a, const struct word *b) {
    int i = 0;
    while (a->text[i] && a->text[i] == b->text[i])
        i++;
    return a->text[i] - b->text[i];
}

int by_count(const struct word *a, const struct word *b) {
    return a->count != b->count ? b->count - a->count : by_text(a, b);
}

static int height(const struct word *word) {
    return word ? word->height : 0;
}

struct word *measured(struct word *word) {
    int left = height(word->side[0]), right = height(word->side[1]);
    word->height = 1 + (left > right ? left : right);
    return word;
}

struct word *lift(struct word *word, int side) {
    struct word *child = word->side[side];
    word->side[side] = child->side[!side];
    child->side[!side] = measured(word);
    return measured(child);
}

struct word *balanced(struct word *word, int side) {
    struct word *child = word->side[side];
    if (child->height - height(word->side[!side]) < 2)
        return measured(word);
    if (child->side[!side] && child->side[!side]->height > height(child->side[side]))
        word->side[side] = lift(child, !side);
    return lift(word, side);
}

struct word *insert(struct word *tree, const struct word *word, order *compare) {
    if (!tree) {
        if (!(tree = malloc(sizeof *tree)))
            abort();
        *tree = *word;
        return tree;
    }
    int difference = compare(word, tree), side = difference > 0;
    if (difference == 0) {
        tree->count++;
        return tree;
    }
    tree->side[side] = insert(tree->side[side], word, compare);
    return balanced(tree, side);
}

size_t flatten(struct word *tree, struct word **list, size_t count) {
    if (!tree)
        return count;
    count = flatten(tree->side[0], list, count);
    list[count] = tree;
    return flatten(tree->side[1], list, count + 1);
}

void sort(struct word **list, size_t count, order *compare) {
    static struct word *merged[WORDS];
    size_t half = count / 2, left = 0, right = half;
    if (half == 0)
        return;
    sort(list, half, compare);
    sort(list + half, count - half, compare);
    for (size_t i = 0; i < count; i++) {
        int from_left = right == count || (left < half && compare(list[left], list[right]) <= 0);
        merged[i] = list[from_left ? left++ : right++];
    }
    for (size_t i = 0; i < count; i++)
        list[i] = merged[i];
}

int main(int argc, char **argv) {
    static struct word *list[WORDS];
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
        struct word *tree = NULL, word;
        for (int i = 0; i < WORDS; i++) {
            invent(&word);
            tree = insert(tree, &word, by_text);
        }
        size_t count = flatten(tree, list, 0);
        sort(list, count, by_count);
        printf("%zu words; '%s' %d times\n", count, list[0]->text, list[0]->count);
        while (count)
            free(list[--count]);
    }
    return 0;
}
