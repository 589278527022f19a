// The teams that work on one matrix together, when one block is too few.
#pragma once

#include <manymat/core/team.hpp>

namespace manymat {

// A crew's counters, in global memory. They start at zero, and fill a cache line of their own.
struct Ledger {
  int64 tickets, finished;
  Bytes<16> verdicts[7];
};

// Every team runs the same program: a series of phases, each made of tasks. Tasks are numbered
// through all the phases, and a team draws the number of its next task from a ticket counter.
//
// A task waits only for tasks with lower numbers. Those are held by teams that are running, so the
// crew cannot deadlock, however many blocks there are and in whatever order they start.
//
// Outside a task, the program may read only memory that no task writes. A team is one thread or a
// whole block.
template <class Threads>
class Crew {
 public:
  using Team = Threads;
  static_assert(Team::size == 1 || Team::per_block == 1, "use one thread or a whole block");
  const Team team{};

  // Without a ledger, the crew is this team alone.
  MANYMAT_FN explicit Crew(Ledger* ledger = nullptr) : ledger_(ledger) {
    if (ledger_)
      ticket_ = next_ticket(ledger_, false);
    else
      team.sync();
  }

  MANYMAT_FN bool is_alone() const { return !ledger_; }

  // A phase: task(0), ..., task(count - 1), in any order. They see what earlier phases wrote.
  template <class Task>
  MANYMAT_FN void share(int count, Task task) {
    const int64 first = end_;
    end_ += count;
    MANYMAT_ROLLED
    while (ticket_ < end_) {
      wait_until(first);
      task(int(ticket_ - first));
      finish_task();
    }
  }

  template <class Task>
  MANYMAT_FN void once(Task task) {
    share(1, [&](int) { task(); });
  }

  // A phase whose tasks finish in order. In task(i, after), a call of after(j) waits for j < i.
  template <class Task>
  MANYMAT_FN void chain(int count, Task task) {
    const int64 first = end_;
    share(count, [&](int i) {
      task(i, [&](int earlier) { wait_until(first + earlier + 1); });
      wait_until(first + i);
    });
  }

  // A phase of one task, whose result every team gets and may branch on. A program can have seven.
  template <class Task>
  MANYMAT_FN auto agree(Task task) {
    struct alignas(16) Verdict {
      decltype(task()) value;
    } verdict{};
    const int nth = verdicts_++;
    once([&] {
      verdict.value = task();
      if (ledger_ && team.leads()) ledger_->verdicts[nth] = bit_cast<Bytes<16>>(verdict);
    });
    wait_until(end_);
    return ledger_ ? bit_cast<Verdict>(ledger_->verdicts[nth]).value : verdict.value;
  }

 private:
  Ledger* ledger_;
  int64 ticket_ = 0, end_ = 0, known_finished_ = 0;
  int verdicts_ = 0;

  MANYMAT_FN void wait_until(int64 finished) {
    if (ledger_ && known_finished_ < finished) known_finished_ = count_from(finished, ledger_);
  }
  MANYMAT_FN void finish_task() {
    if (ledger_) {
      ticket_ = next_ticket(ledger_, true);
    } else {
      team.sync();
      ticket_++;
    }
  }

  // The number of finished tasks, once it is at least this.
  static MANYMAT_OUTLINED int64 count_from(int64 least, const Ledger* ledger) {
    return Team{}.from_leader([&] {
      int64 finished = platform::poll(&ledger->finished);
      while (finished < least) finished = platform::poll(&ledger->finished);
      platform::fence();
      return finished;
    });
  }
  static MANYMAT_OUTLINED int64 next_ticket(Ledger* ledger, bool has_finished_one) {
    return Team{}.from_leader([&] {
      if (has_finished_one) {
        platform::fence();
        platform::fetch_increment(&ledger->finished);
      }
      return platform::fetch_increment(&ledger->tickets);
    });
  }
};

}  // namespace manymat
