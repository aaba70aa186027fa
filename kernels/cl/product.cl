// The one matrix product, and the one optimiser.
//
//   sum[row][column] = the sum over k of a[row * a_row + k * a_step] * load(b + k * b_step + column * LANES)
//
// for row < height, column < width and k < depth. The result is cut into blocks that fit the registers.
// With a height below `tall`, rows of `a` past the last are read and their sums dropped.

typedef struct {
    int height, width, depth;
    global const float *a;
    int a_row, a_step;
    global const float *b;
    int b_step;
    int tall;  // rows in a block; a constant, like the width
} Product;

// As many rows as the registers hold, evened out over the blocks of a constant height.
INLINE int fitting(int height, int width) {
    int most = LEAST(12, CELLS / LEAST(width, WIDE));
    return WHOLE(height, WHOLE(height, most));
}

INLINE int block_width(Product p) { return LEAST(p.width, p.tall == 1 ? CELLS : WIDE); }

INLINE void multiply(vec *sums, Product p, int top, int left, int columns) {
    global const float *a = p.a + top * p.a_row, *b = p.b + left * LANES;
    vec cells[CELLS];
    UNROLL for (int cell = 0; cell < CELLS; cell++) cells[cell] = 0.0f;
    for (int k = 0; k < p.depth; k++, a += p.a_step, b += p.b_step) {
        UNROLL for (int cell = 0; cell < CELLS; cell++)
            if (cell < p.tall * columns)
                cells[cell] += a[cell / columns * p.a_row] * load(b + cell % columns * LANES);
    }
    UNROLL for (int cell = 0; cell < CELLS; cell++)
        if (cell < p.tall * columns) sums[cell] = cells[cell];
}

// The last block of rows is moved up to fit, and leaves out the rows that the block before it has done.
#define BLOCK_(p, first, left, columns, ...)                                                    \
    {                                                                                           \
        int top_ = MOST(0, LEAST(first, p.height - p.tall));                                    \
        vec sums_[CELLS];                                                                       \
        multiply(sums_, p, top_, left, columns);                                                \
        UNROLL for (int cell_ = 0; cell_ < CELLS; cell_++) {                                    \
            int row = top_ + cell_ / (columns), column = left + cell_ % (columns);              \
            if (cell_ < p.tall * (columns) && row >= first && row < p.height) {                 \
                vec sum = sums_[cell_];                                                         \
                __VA_ARGS__;                                                                    \
            }                                                                                   \
        }                                                                                       \
    }

// Runs the statements once for each `row` and `column`, with its `sum`. It does not SYNC.
#define FOR_PRODUCT(p, ...)                                                                     \
    {                                                                                           \
        int full_ = block_width(p), rest_ = p.width % full_, across_ = WHOLE(p.width, full_);   \
        SHARE(block_, WHOLE(p.height, p.tall) * across_) {                                      \
            int first_ = block_ / across_ * p.tall, left_ = block_ % across_ * full_;           \
            if (!rest_ || left_ + full_ <= p.width) BLOCK_(p, first_, left_, full_, __VA_ARGS__) \
            else BLOCK_(p, first_, left_, rest_, __VA_ARGS__)                                   \
        }                                                                                       \
    }

// A learning net is planes of `plane` floats each: the weights, Adam's two moments and, if it has one, the target net.
typedef struct {
    int plane;
    float step;  // counts from 1
    float rate;  // with the correction for the moments' start at zero
    float keep;  // what weight decay leaves
    bool has_target;
    float follow;  // how far the target net moves toward the weights
} Adam;

INLINE float corrected(float rate, float step) {
    return rate * sqrt(1.0f - exp(step * log(0.999f))) / (1.0f - exp(step * log(0.9f)));
}

INLINE void adam_step(Adam adam, global vec *weight, vec gradient) {
    int plane = adam.plane / LANES;
    vec mean = weight[plane] = 0.9f * weight[plane] + 0.1f * gradient;
    vec square = weight[2 * plane] = 0.999f * weight[2 * plane] + 0.001f * gradient * gradient;
    vec moved = *weight = adam.keep * *weight - adam.rate * mean * native_rsqrt(square + 1e-20f);
    if (adam.has_target) weight[3 * plane] += adam.follow * (moved - weight[3 * plane]);
}

// One Adam step on weights[height][width] vectors, whose gradient is the product. The gradient is never stored.
INLINE void descend(Adam adam, global float *weights, Product gradient) {
    FOR_PRODUCT(gradient, adam_step(adam, (global vec *)weights + row * gradient.width + column, sum));
}
