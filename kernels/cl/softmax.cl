// Softmax over a whole layer.
//
//   x, y  rows [size]

typedef struct {
    int x, y, size;
} Softmax;

INLINE void softmax_forward(Softmax op, global vec *tape, global const float *weights) {
    SHARE(column, VECTORS) {
        global vec *x = tape + op.x * VECTORS + column, *y = tape + op.y * VECTORS + column;
        vec top = x[0], sum = 0.0f;
        for (int i = 1; i < op.size; i++) top = fmax(top, x[i * VECTORS]);
        for (int i = 0; i < op.size; i++) sum += y[i * VECTORS] = quick_exp(x[i * VECTORS] - top);
        for (int i = 0; i < op.size; i++) y[i * VECTORS] /= sum;
    }
    SYNC;
}

#ifdef SAMPLES
INLINE void softmax_backward(Softmax op, global const vec *tape, global vec *delta, global const float *weights,
                             global vec *notes, int tile) {
    vec mean = 0.0f;
    for (int i = 0; i < op.size; i++) mean += tape[op.y + i] * delta[op.y + i];
    SHARE(i, op.size) delta[op.x + i] += tape[op.y + i] * (delta[op.y + i] - mean);
    SYNC;
}
#endif
