package library;

import java.time.LocalDate;
import java.util.List;

public final class Fines {
    private static final long CENTS_PER_DAY = 25;
    private static final long GRACE_DAYS = 3;
    private static final long BLOCK_AT_CENTS = 1_000;

    private Fines() {}

    /**
     * A loan that is at most three days late is overdue but costs nothing. After that every late
     * day is charged, the first three included, up to the price of replacing the item.
     */
    public static long fineCents(Loan loan, LocalDate today) {
        long days = loan.daysLate(today);
        if (days <= GRACE_DAYS) {
            return 0;
        }
        return Math.min(days * CENTS_PER_DAY, loan.replacementCents());
    }

    public static long totalCents(List<Loan> loans, LocalDate today) {
        return loans.stream().mapToLong(loan -> fineCents(loan, today)).sum();
    }

    /** Only the amount owed stops a member from borrowing; lateness alone does not. */
    public static boolean mayBorrow(List<Loan> loans, LocalDate today) {
        return totalCents(loans, today) < BLOCK_AT_CENTS;
    }

    public static List<Loan> overdue(List<Loan> loans, LocalDate today) {
        return loans.stream().filter(loan -> loan.daysLate(today) > 0).toList();
    }
}
