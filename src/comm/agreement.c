/* Votes. One roll call shows whether any rank has failed or differs from the others. Error messages
 * and documents are sent only if one has. */
#include "comm/agreement.h"

#include "base/dictionary.h"
#include "base/numbers.h"
#include "base/random.h"
#include "comm/roll_call.h"
#include "format/difference.h"

static json_t *call_to_json(call entered)
{
    if (entered.lookup) {
        return json_sprintf("%s on lookup %" PRId64 " of collection %" PRId64, entered.name,
                            entered.lookup, entered.collection);
    }
    return entered.collection
               ? json_sprintf("%s on collection %" PRId64, entered.name, entered.collection)
               : json_string(entered.name);
}

static uint64_t hash_of_call(call entered)
{
    uint64_t hash = random_stream((uint64_t)entered.collection, entered.name);
    hash = random_bits(hash, (uint64_t)entered.lookup);
    return entered.arguments ? random_bits(hash, entered.arguments->hash) : hash;
}

static sb_status explain_difference(sb_context *context, call entered)
{
    const shared_arguments *arguments = entered.arguments;
    SB_TRY(comm_require_same(context, "collective calls", call_to_json(entered)));
    return arguments
               ? comm_require_same(context, arguments->what, arguments->to_json(arguments->subject))
               : SB_OK;
}

sb_status comm_enter_with(sb_context *context, call entered, sb_status local, ballot *b)
{
    if (sb_status_code(local) == SB_ERROR_COMMUNICATION && context_is_broken(context)) {
        return local;
    }
    b->hash = hash_of_call(entered);
    ballot_note_status(b, context, local);
    sb_status lost = roll_call(context, b);
    SB_TRY(lost ? status_first(lost, local) : ballot_conclude(b, context, local));
    return b->objection == HASHES_DIFFER ? explain_difference(context, entered) : SB_OK;
}

sb_status comm_enter(sb_context *context, call entered, sb_status local)
{
    return comm_enter_with(context, entered, local, &(ballot){0});
}

sb_status sb_context_agree(sb_context *context, sb_status local)
{
    return comm_enter(context, (call){.name = "sb_context_agree"}, local);
}

/* The facts are wrapped in an array, since a JSON document cannot be a bare string or number. */
static sb_status print_facts(arena *memory, json_t *facts, span *text)
{
    SB_TRY(json_own(memory, facts));
    json_t *list = json_pack("[O]", facts);
    SB_TRY(json_own(memory, list));
    return json_print(memory, list, JSON_COMPACT, text);
}

static sb_status compare(arena *memory, span first_text, json_t *facts, int rank)
{
    json_t *first = NULL;
    const char *holder = NULL;
    SB_TRY(json_parse(memory, first_text, &first));
    SB_TRY(arena_print(memory, &holder, "rank %d", rank));
    return json_require_equal((held_json){json_array_get(first, 0), "rank 0"},
                              (held_json){facts, holder});
}

sb_status comm_require_same(sb_context *context, const char *what, json_t *facts)
{
    SCOPED_ARENA(scratch);
    span text = {"", 0};
    SB_TRY_ALL(context, print_facts(&scratch, facts, &text));
    ballot alike = {.hash = hash_span(text)};
    SB_TRY(roll_call(context, &alike));
    if (alike.objection == NO_OBJECTION) {
        return SB_OK;
    }
    int64_t length = text.length;
    char *first = NULL;
    SB_TRY(comm_broadcast(context, 0, &length, sizeof length));
    SB_TRY_ALL(context, RESERVE(&scratch, first, length));
    memcpy(first, text.data, (size_t)min64(length, text.length));
    SB_TRY(comm_broadcast(context, 0, first, length));
    return sb_context_agree(
        context, status_at(compare(&scratch, (span){first, length}, facts, context->rank),
                           "the ranks have different %s", what));
}
