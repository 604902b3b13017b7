package seats;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

public final class SeatPlan {
    public record Seat(Section section, int number) {}

    private final Set<Seat> seats;
    private final Map<Seat, String> guests = new HashMap<>();

    public SeatPlan(Set<Seat> seats) {
        this.seats = Set.copyOf(seats);
    }

    public synchronized boolean book(Seat seat, String guest) {
        Objects.requireNonNull(guest, "guest");
        return seats.contains(seat) && guests.putIfAbsent(seat, guest) == null;
    }

    public synchronized boolean cancel(Seat seat, String guest) {
        return guests.remove(seat, guest);
    }

    /** Moves a guest to a free seat of the same section, or changes nothing. */
    public synchronized boolean move(Seat from, Seat to, String guest) {
        if (from.section() != to.section() || !guest.equals(guests.get(from))) {
            return false;
        }
        if (!book(to, guest)) {
            return false;
        }
        guests.remove(from);
        return true;
    }

    public synchronized int free() {
        return seats.size() - guests.size();
    }
}
