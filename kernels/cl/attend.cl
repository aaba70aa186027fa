// Multi-head scaled dot-product attention, between the projections that the affine layer provides.
//
//   x     rows [tokens][3][heads][key]: each token's queries, keys and values
//   y     rows [tokens][heads][key]
//   odds  rows [tokens][heads][tokens]: the attention weights, kept only by a learning net

typedef struct {
    int x, y, odds, tokens, heads, key, causal;
    int keep;  // the share of the visible keys that a query attends to, in millionths
} Attend;

enum { QUERY, KEY, VALUE };

INLINE int attend_row(Attend op, int token, int role, int head) {
    return op.x + ((token * 3 + role) * op.heads + head) * op.key;
}

INLINE void attend_forward(Attend op, global vec *tape, global const float *weights) {
    SHARE(job, op.tokens * op.heads * VECTORS) {
        int pair = job / VECTORS, query = pair / op.heads, head = pair % op.heads;
        int visible = op.causal ? query + 1 : op.tokens, kept = WHOLE(visible * op.keep, 1000000);
        global vec *column = tape + job % VECTORS;
        vec scores[MOST_TOKENS], odds[MOST_TOKENS], top = -MAXFLOAT, sum = 0.0f;
        for (int token = 0; token < visible; token++) {
            vec score = 0.0f;
            for (int i = 0; i < op.key; i++)
                score += column[(attend_row(op, query, QUERY, head) + i) * VECTORS] *
                         column[(attend_row(op, token, KEY, head) + i) * VECTORS];
            scores[token] = score * rsqrt((float)op.key);
            top = MOST(top, scores[token]);
        }
        for (int token = 0; token < visible; token++) {
            vec own = scores[token], ahead = 0.0f;  // of equal scores, the earlier is ahead
            if (op.keep < 1000000) {
                for (int other = 0; other < token; other++) ahead = scores[other] >= own ? ahead + 1.0f : ahead;
                for (int other = token + 1; other < visible; other++)
                    ahead = scores[other] > own ? ahead + 1.0f : ahead;
            }
            sum += odds[token] = ahead < (float)kept ? quick_exp(own - top) : (vec)0.0f;
        }
        vec share = 1.0f / sum;
        for (int i = 0; i < op.key; i++) {
            vec mixed = 0.0f;
            for (int token = 0; token < visible; token++)
                mixed += odds[token] * column[(attend_row(op, token, VALUE, head) + i) * VECTORS];
            column[(op.y + pair * op.key + i) * VECTORS] = mixed * share;
        }
#ifdef SAMPLES
        for (int token = 0; token < visible; token++) column[op.odds + pair * op.tokens + token] = odds[token] * share;
#endif
    }
    SYNC;
}

#ifdef SAMPLES
INLINE void attend_backward(Attend op, global const vec *tape, global vec *delta, global const float *weights,
                            global vec *notes, int tile) {
    SHARE(head, op.heads) for (int query = 0; query < op.tokens; query++) {
        int pair = query * op.heads + head, y = op.y + pair * op.key, q = attend_row(op, query, QUERY, head);
        vec mean = 0.0f;  // of the errors of the odds, under the odds
        for (int i = 0; i < op.key; i++) mean += delta[y + i] * tape[y + i];
        for (int token = 0; token < (op.causal ? query + 1 : op.tokens); token++) {
            int k = attend_row(op, token, KEY, head), v = attend_row(op, token, VALUE, head);
            vec odds = tape[op.odds + pair * op.tokens + token], error = -mean;
            for (int i = 0; i < op.key; i++) error += delta[y + i] * tape[v + i];
            error *= odds * rsqrt((float)op.key);
            for (int i = 0; i < op.key; i++) {
                delta[v + i] += odds * delta[y + i];
                delta[q + i] += error * tape[k + i];
                delta[k + i] += error * tape[q + i];
            }
        }
    }
    SYNC;
}
#endif
