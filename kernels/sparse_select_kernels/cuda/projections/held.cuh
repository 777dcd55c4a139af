// A stretch of a slice in the registers of a team, so that memory is read once and written once.
#include "team.cuh"

template <class T, int COUNT>
struct alignas(sizeof(T) * COUNT) Packet {
    T of[COUNT];
};

INLINE unsigned high_word(float value) { return __float_as_uint(value); }
INLINE unsigned high_word(double value) { return __double2hiint(value); }

// With the sign in the highest bit of `word`.
INLINE float signed_as(float value, unsigned word) {
    return __uint_as_float((high_word(value) & 0x7fffffffu) | (word & 0x80000000u));
}
INLINE double signed_as(double value, unsigned word) {
    return copysign(value, __hiloint2double(word, 0));
}

template <class T>
struct Survey {
    static constexpr T UNIT = 0x1p-40;  // Sums in this unit cannot overflow.
    T top;
    T sum;
    INLINE Survey operator+(Survey other) const { return {fmax(top, other.top), sum + other.sum}; }
    INLINE bool is_bad() const { return sum != sum || !(fabs(top) < T(INFINITE)); }
};

// Each of WIDTH threads holds ITEMS entries, and moves PACKET neighbours at a time. An entry's
// height is its magnitude if SIGNED, and else itself.
template <class T, int ITEMS, int WIDTH, int PACKET, bool SIGNED>
struct Held {
    static constexpr int CAPACITY = ITEMS * WIDTH;
    T heights[ITEMS];
    unsigned signs;  // The last item's is the lowest bit.
    int rank, length;

    INLINE int position(int item) const { return item * WIDTH + rank * PACKET; }

    INLINE void load(const T* x, Index stride) {
        signs = 0;
#pragma unroll
        for (int item = 0; item < ITEMS; item += PACKET) {
            Packet<T, PACKET> packet;
            for (T& value : packet.of) value = SIGNED ? 0 : -T(INFINITE);  // Changes no result.
            if (position(item) < length)
                packet = *(const Packet<T, PACKET>*)(x + position(item) * stride);
            for (int i = 0; i < PACKET; i++) {
                heights[item + i] = SIGNED ? signed_as(packet.of[i], 0) : packet.of[i];
                if (SIGNED) signs = __funnelshift_l(high_word(packet.of[i]), signs, 1);
            }
        }
    }

    // Write `map(height)`, with the entry's sign.
    template <class Map>
    INLINE void store(T* out, Index stride, Map map) const {
#pragma unroll
        for (int item = 0; item < ITEMS; item += PACKET) {
            Packet<T, PACKET> packet;
            for (int i = 0; i < PACKET; i++) {
                packet.of[i] = map(heights[item + i]);
                if (SIGNED)
                    packet.of[i] = signed_as(packet.of[i], signs << (32 - ITEMS + item + i));
            }
            if (position(item) < length)
                *(Packet<T, PACKET>*)(out + position(item) * stride) = packet;
        }
    }

    INLINE Survey<T> survey() const {
        Survey<T> found = {-T(INFINITE), 0};
#pragma unroll
        for (T height : heights) {
            found.top = fmax(found.top, height);
            if (SIGNED || height != -T(INFINITE)) found.sum += found.UNIT * height;
        }
        return found;
    }
};
