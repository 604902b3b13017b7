package desks;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;

public record Lease(String holder, long expiresAt) {
    public Lease {
        Objects.requireNonNull(holder, "holder");
    }

    static Lease starting(String holder, Instant now, Duration length) {
        return new Lease(holder, now.plus(length).getEpochSecond());
    }

    public Instant end() {
        return Instant.ofEpochSecond(expiresAt);
    }

    public boolean activeAt(Instant now) {
        return now.isBefore(end());
    }

    public boolean heldBy(String user) {
        return holder.equals(user);
    }

    public Duration remaining(Instant now) {
        return activeAt(now) ? Duration.between(now, end()) : Duration.ZERO;
    }
}
