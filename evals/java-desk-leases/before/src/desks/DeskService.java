package desks;

import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

public final class DeskService {
    private static final Duration FIRST_LEASE = Duration.ofHours(4);

    private final Map<String, Lease> leases = new HashMap<>();
    private final Clock clock;

    public DeskService(Clock clock) {
        this.clock = clock;
    }

    public synchronized Optional<Lease> current(String desk) {
        return Optional.ofNullable(leases.get(desk)).filter(lease -> lease.activeAt(clock.instant()));
    }

    public synchronized boolean take(String desk, String user) {
        if (current(desk).isPresent()) {
            return false;
        }
        leases.put(desk, Lease.starting(user, clock.instant(), FIRST_LEASE));
        return true;
    }

    public synchronized void release(String desk, String user) {
        leases.computeIfPresent(desk, (key, lease) -> lease.heldBy(user) ? null : lease);
    }
}
