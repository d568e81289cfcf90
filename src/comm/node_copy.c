/* All ranks try to create the same file on their machine. The one that succeeds writes it. */
#include "comm/node_copy.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/random.h"
#include "base/temporary_folder.h"
#include "comm/agreement.h"
#include "comm/gather.h"

typedef struct node_file {
    const char *path;
    file *writer; /* NULL on all ranks of a node but one */
    file *reader;
} node_file;

static sb_status open_or_create(arena *memory, uint64_t tag, node_file *f)
{
    file *created = NULL;
    SB_TRY(temporary_file_name(memory, tag, &f->path));
    sb_status status = file_create_new(memory, f->path, S_IRUSR, &created);
    if (status && status->system_cause != EEXIST) {
        return status;
    }
    f->writer = status_failed(status) ? NULL : created;
    return file_open(memory, f->path, FILE_READ, &f->reader);
}

/* The file loses its name while it is still empty, so a job that is killed leaves no data. */
static sb_status open_on_all(arena *memory, sb_context *context, node_file *f)
{
    uint64_t tag = random_tag();
    SB_TRY(comm_broadcast(context, 0, &tag, sizeof tag));
    sb_status status = sb_context_agree(context, open_or_create(memory, tag, f));
    return sb_context_agree(context,
                            status_first(status, f->writer ? file_remove(f->path) : SB_OK));
}

static sb_status append_bytes_of(sb_context *context, int root, span own, const node_file *f)
{
    SCOPED_ARENA(scratch);
    SB_TRY(comm_share_bytes(&scratch, context, root, &own));
    f->reader->bytes += own.length;
    return sb_context_agree(context,
                            f->writer ? file_append(f->writer, own.data, own.length) : SB_OK);
}

sb_status comm_copy_to_nodes(arena *memory, sb_context *context, span own, span *all)
{
    SCOPED_ARENA(scratch);
    node_file f = {0};
    SB_TRY(open_on_all(&scratch, context, &f));
    for (int rank = 0; rank < context->size; rank++) {
        SB_TRY(append_bytes_of(context, rank, own, &f));
    }
    *all = (span){"", f.reader->bytes};
    return sb_context_agree(context,
                            all->length > 0 ? file_map(memory, f.reader, &all->data) : SB_OK);
}
