// Turns wanted positions into net results, for the members of a population and the settings of a search alike.
// Each lane is one trader, who follows one row of wanted units from the first step to the last.
//
//   wanted   [rows][pitch], as bytes: the units wanted at each step's open
//   planned  [rows][2][pitch]: with PLANNED, a stop and a target for each step, or FAR
//   traders  [count]: each one's row
//   rules    [count, filled up to whole vectors / LANES][RULES][LANES]
//   steps    [pitch]
//   ends     [blocks]: the step before which each block ends
//   results  [count][blocks][2]: the sum of the net results, and of their squares
//
// With MANAGED, positions have the cycle's stops, targets, time exits and cooldown. Prices are then bids in ticks,
// and a short sees them mirrored, so that for either side a higher price is a better one.

#define FAR 1e30f

typedef struct {
    float short_gain, flat_gain, long_gain, rise, fall;
    float open, high, low, last_close, spread, range, tick_value, may_trade, may_enter, must_close;
} Step;

enum { STOP, TARGET, TRAIL, BREAK_EVEN, MAX_STEPS, COOLDOWN, MAX_UNITS, LOTS, STAKE, RULES };

typedef struct {
    vec held, lots, entry, stop, target, since, shut_side, shut_until;
} Book;

typedef struct {
    float slippage, nearest, commission;
} Terms;

INLINE vec cost(Step step, vec change) { return change * (change > 0.0f ? (vec)step.rise : (vec)-step.fall); }

INLINE vec gain(Step step, vec held) {
    return held < 0.0f ? -held * step.short_gain : held > 0.0f ? held * step.long_gain : (vec)step.flat_gain;
}

// The price at which a position closes while the bid is at `bid`.
INLINE vec closing(Step step, vec held, float bid) { return held > 0.0f ? (vec)bid : (vec)(-bid - step.spread); }

INLINE vec distance(Step step, Terms terms, vec ranges) {
    vec ticks = rint(ranges * step.range);
    return ranges > 0.0f ? MOST(ticks, (vec)terms.nearest) : (vec)FAR;
}

INLINE void shut(Book *book, mask out, const vec *rules, float now) {
    book->shut_side = out ? book->held : book->shut_side;
    book->shut_until = out ? now + 1.0f + rules[COOLDOWN] : book->shut_until;
    book->held = out ? (vec)0.0f : book->held;
}

// Moves the levels of the positions that stay, and closes those whose time is up or whose level the price has passed.
INLINE void manage(Book *book, mask stays, Step step, Terms terms, const vec *rules, float now, vec stop, vec target) {
    vec price = closing(step, book->held, step.open), last = closing(step, book->held, step.last_close);
    vec trailing = rules[TRAIL] > 0.0f ? rint(last - rules[TRAIL] * step.range) : (vec)-FAR;
    mask even = (rules[BREAK_EVEN] > 0.0f) & (last - book->entry >= rules[BREAK_EVEN] * step.range);
    vec entry = even ? rint(book->entry) : (vec)-FAR;
    stop = MOST(stop, trailing);
    stop = MOST(stop, entry);
    stop = stop < price ? LEAST(stop, price - terms.nearest) : stop;
    book->stop = stays ? MOST(book->stop, stop) : book->stop;
    if (PLANNED) book->target = (stays & (target < FAR)) ? target : book->target;
    mask late = (rules[MAX_STEPS] > 0.0f) & (now - book->since >= rules[MAX_STEPS]);
    shut(book, stays & (late | (book->stop >= price) | (book->target <= price)), rules, now);
}

// The orders at a step's open. Gives their cost.
INLINE vec act(Book *book, Step step, Terms terms, const vec *rules, float now, vec wanted, vec stop, vec target) {
    wanted = step.must_close > 0.0f ? (vec)0.0f : clamp(wanted, -rules[MAX_UNITS], rules[MAX_UNITS]);
    vec side = wanted > 0.0f ? (vec)1.0f : (vec)-1.0f, before = book->held;
    if (PLANNED) {
        stop = stop < FAR ? side * stop : (vec)-FAR;
        target = target < FAR ? side * target : (vec)FAR;
    }
    mask stays = before * wanted > 0.0f;
    book->held = stays ? before : (vec)0.0f;
    manage(book, stays, step, terms, rules, now, stop, target);
    mask cooling = (now < book->shut_until) & (wanted * book->shut_side > 0.0f);
    book->shut_side = cooling ? book->shut_side : (vec)0.0f;
    vec kept = side * LEAST(side * book->held, side * wanted), paid = book->lots * cost(step, kept - before);
    book->held = kept;
    if (step.may_enter == 0.0f) return paid;

    vec price = closing(step, side, step.open), fill = price + step.spread + terms.slippage;
    mask fresh = kept == 0.0f, enters = (wanted != kept) & (book->shut_side == 0.0f);
    if (PLANNED) enters &= ~fresh | ((stop <= price - terms.nearest) & (target >= price + step.spread + terms.nearest));
    stop = stop > -FAR ? stop : floor(price + 0.01f) - distance(step, terms, rules[STOP]);
    target = target < FAR ? target : ceil(price + step.spread - 0.01f) + distance(step, terms, rules[TARGET]);
    if (step.range < 0.0f) enters &= ~fresh | ((rules[STOP] == 0.0f) & (rules[TARGET] == 0.0f));
    fresh &= enters;
    vec loss = (fill + terms.slippage - stop) * step.tick_value + terms.commission;
    book->lots = fresh ? (STAKED ? rules[LOTS] + rules[STAKE] / loss : rules[LOTS]) : book->lots;
    book->stop = fresh ? stop : book->stop;
    book->target = fresh ? target : book->target;
    book->since = fresh ? (vec)now : book->since;
    book->entry = fresh ? fill : book->entry;
    book->held = enters ? wanted : kept;
    return paid + book->lots * cost(step, book->held - kept);
}

// Closes what reaches its stop, or else its target, between these prices. A target's fill does not slip.
INLINE vec settle(Book *book, Step step, Terms terms, const vec *rules, float now, vec worst, vec best, vec otherwise) {
    vec held = book->held, open = closing(step, held, step.open);
    mask stopped = worst <= book->stop, out = (held != 0.0f) & (stopped | (best >= book->target));
    vec exit = stopped ? LEAST(book->stop, open) : MOST(book->target, open) + terms.slippage;
    shut(book, out, rules, now);
    return book->lots * (out ? fabs(held) * (exit - open) * step.tick_value - cost(step, -held) : otherwise);
}

INLINE vec managed(Book *book, Step step, Terms terms, const vec *rules, float now, vec wanted, vec stop, vec target) {
    vec net = 0.0f, open = closing(step, book->held, step.open);
    mask jumped = (book->held != 0.0f) & ((open <= book->stop) | (open >= book->target));
    if (any(jumped)) net = settle(book, step, terms, rules, now, open, open, 0.0f);
    if (step.may_trade + step.must_close > 0.0f) net -= act(book, step, terms, rules, now, wanted, stop, target);
    mask up = book->held > 0.0f;
    vec worst = up ? (vec)step.low : (vec)(-step.high - step.spread);
    vec best = up ? (vec)step.high : (vec)(-step.low - step.spread);
    return net + settle(book, step, terms, rules, now, worst, best, gain(step, book->held));
}

KERNEL trade(global const Step *steps, int pitch, global const int *ends, int blocks, float slippage, float nearest,
             float commission, global const char *wanted, global const float *planned, global const int *traders,
             global const vec *all_rules, int count, global float *results) {
    int first = (get_group_id(0) * TEAM + ME) * LANES, block = 0;
    if (first >= count) return;
    Terms terms = {slippage, nearest, commission};
    Book book = {0.0f, 0.0f, 0.0f, -FAR, FAR, 0.0f, 0.0f, 0.0f};
    vec rules[RULES], units[LANES], stops[LANES], targets[LANES], sums[2] = {0.0f, 0.0f};
    if (MANAGED) UNROLL for (int rule = 0; rule < RULES; rule++) rules[rule] = all_rules[first / LANES * RULES + rule];
    for (int tile = 0; tile < pitch; tile += LANES) {
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            size_t row = traders[LEAST(first + lane, count - 1)] * (size_t)pitch;
            units[lane] = to_vec(load(wanted + row + tile));
            if (PLANNED) stops[lane] = load(planned + 2 * row + tile);
            if (PLANNED) targets[lane] = load(planned + 2 * row + pitch + tile);
        }
        turn(units);
        if (PLANNED) turn(stops), turn(targets);
        vec sum = 0.0f, squares = 0.0f; // adding up tile by tile loses less to rounding
        for (int now = tile; now < tile + LANES && block < blocks; now++) {
            Step step = steps[now];
            vec net, want = units[now - tile];
            if (MANAGED) {
                vec stop = PLANNED ? stops[now - tile] : (vec)-FAR, target = PLANNED ? targets[now - tile] : (vec)FAR;
                net = managed(&book, step, terms, rules, now, want, stop, target);
            } else {
                net = gain(step, want) - cost(step, want - book.held);
                book.held = want;
            }
            sum += net, squares += net * net;
            for (; block < blocks && ends[block] <= now + 1; block++) {
                float lanes[2][LANES];
                store(sums[0] + sum, lanes[0]), store(sums[1] + squares, lanes[1]);
                for (int i = 0; i < 2 * LEAST(LANES, count - first); i++)
                    results[((first + i / 2) * (size_t)blocks + block) * 2 + i % 2] = lanes[i % 2][i / 2];
                sums[0] = sums[1] = sum = squares = 0.0f;
            }
        }
        sums[0] += sum, sums[1] += squares;
    }
}
