// Parses and prints a generated document (Debian: nlohmann-json3-dev). Its call counts are the
// same on every run. c++ -O2 json_roundtrip.cpp; the argument is the number of rounds.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

static std::string document() {
    std::string text = "[";
    unsigned x = 1;
    for (int i = 0; i < 5000; i++) {
        char row[256];
        x = x * 1664525u + 1013904223u;
        std::snprintf(row, sizeof row,
                      R"(%s{"id":%d,"name":"user number %u","score":%u.%u,"ok":true,)"
                      R"("tags":["a","b%d",null],"pos":{"x":%u,"y":-%u}})",
                      i ? "," : "", i, x, x % 1000, x % 97, i % 11, x % 5000, x % 333 + 1);
        text += row;
    }
    return text + "]";
}

int main(int argc, char **argv) {
    const std::string text = document();
    std::size_t printed = 0;
    for (int round = argc > 1 ? std::atoi(argv[1]) : 40; round > 0; round--)
        printed += nlohmann::json::parse(text).dump().size();
    std::printf("%zu\n", printed);
}
