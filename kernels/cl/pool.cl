// Max pooling along the tokens, each channel by itself. The last window may be cut short.
//
//   x  rows [tokens][channels]
//   y  rows [positions][channels]

typedef struct {
    int x, y, tokens, channels, positions, window, step;
} Pool;

INLINE void pool_forward(Pool op, global vec *tape, global const float *weights) {
    int width = op.channels * VECTORS;
    SHARE(i, op.positions * width) {
        int first = i / width * op.step;
        global const vec *x = tape + op.x * VECTORS + i % width;
        vec best = x[first * width];
        for (int token = first + 1; token < LEAST(first + op.window, op.tokens); token++)
            best = fmax(best, x[token * width]);
        tape[op.y * VECTORS + i] = best;
    }
    SYNC;
}

#ifdef SAMPLES
INLINE void pool_backward(Pool op, global const vec *tape, global vec *delta, global const float *weights,
                          global vec *notes, int tile) {
    SHARE(channel, op.channels) for (int position = 0; position < op.positions; position++) {
        int y = op.y + position * op.channels + channel, first = position * op.step;
        vec unclaimed = delta[y];  // of equal maxima, the first takes it all
        for (int token = first; token < LEAST(first + op.window, op.tokens); token++) {
            int x = op.x + token * op.channels + channel;
            vec claim = tape[x] == tape[y] ? unclaimed : (vec)0.0f;
            delta[x] += claim;
            unclaimed -= claim;
        }
    }
    SYNC;
}
#endif
