package library;

import java.time.LocalDate;
import java.util.List;

public final class Fines {
    private static final long CENTS_PER_DAY = 25;
    private static final long BLOCK_AT_CENTS = 1_000;

    private Fines() {}

    /** Every late day is charged. */
    public static long fineCents(Loan loan, LocalDate today) {
        if (!today.isAfter(loan.due())) {
            return 0;
        }
        return loan.daysLate(today) * CENTS_PER_DAY;
    }

    public static long totalCents(List<Loan> loans, LocalDate today) {
        return loans.stream().mapToLong(loan -> fineCents(loan, today)).sum();
    }

    /** Borrowing stops while a member owes too much, however late the items are. */
    public static boolean mayBorrow(List<Loan> loans, LocalDate today) {
        return totalCents(loans, today) < BLOCK_AT_CENTS;
    }

    public static List<Loan> overdue(List<Loan> loans, LocalDate today) {
        return loans.stream().filter(loan -> loan.daysLate(today) > 0).toList();
    }
}
