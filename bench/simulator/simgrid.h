/* What the simulator calls of SimGrid's C interface, declared here so that the linters need no
 * SimGrid. bench/cluster includes the real headers too, which checks these. */
#ifndef SB_BENCH_SIMULATOR_SIMGRID_H
#define SB_BENCH_SIMULATOR_SIMGRID_H

typedef struct s4u_Exec *sg_exec_t;
typedef struct s4u_Host *sg_host_t;
typedef struct s4u_Semaphore *sg_sem_t;

double simgrid_get_clock(void);
void sg_actor_sleep_for(double duration);

sg_host_t sg_host_by_name(const char *name);
double sg_host_get_speed(const struct s4u_Host *host);

sg_exec_t sg_actor_exec_init(double amount);
void sg_exec_set_host(sg_exec_t exec, sg_host_t host);
void sg_exec_start(sg_exec_t exec);
int sg_exec_test(sg_exec_t exec);
double sg_exec_get_remaining(const struct s4u_Exec *exec);

sg_sem_t sg_sem_init(int value);
void sg_sem_release(sg_sem_t semaphore);
void sg_sem_acquire(sg_sem_t semaphore);
int sg_sem_acquire_timeout(sg_sem_t semaphore, double timeout);

#endif
