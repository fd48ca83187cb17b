#include "model/sections.h"

enum { STRIDE = 8 };

// table[n][b] is the remainder of the byte b followed by n zero bytes.
static void fill_table(uint32_t table[STRIDE][256]) {
    const uint32_t polynomial = 0xedb88320;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? polynomial : 0);
        table[0][byte] = remainder;
    }
    for (size_t n = 1; n < STRIDE; n++)
        for (size_t byte = 0; byte < 256; byte++)
            table[n][byte] = table[n - 1][byte] >> 8 ^ table[0][table[n - 1][byte] & 0xff];
}

// Written out because libtare may not link zlib.
uint32_t file_checksum(const uint8_t *bytes, size_t size) {
    uint32_t table[STRIDE][256], crc = UINT32_MAX;
    fill_table(table);
    for (; size >= STRIDE; size -= STRIDE, bytes += STRIDE) {
        uint64_t carried = crc;
        crc = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < STRIDE; i++)
            crc ^= table[STRIDE - 1 - i][(bytes[i] ^ carried >> 8 * i) & 0xff];
    }
    for (; size; size--, bytes++)
        crc = crc >> 8 ^ table[0][(*bytes ^ crc) & 0xff];
    return ~crc;
}
