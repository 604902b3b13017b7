package league;

public record Standing(String team, int won, int drawn, int lost, int scored, int conceded) {
    public static Standing empty(String team) {
        return new Standing(team, 0, 0, 0, 0, 0);
    }

    public Standing after(int goalsFor, int goalsAgainst) {
        if (goalsFor < 0 || goalsAgainst < 0) {
            throw new IllegalArgumentException("goals cannot be negative");
        }
        return new Standing(
                team,
                won + (goalsFor > goalsAgainst ? 1 : 0),
                drawn + (goalsFor == goalsAgainst ? 1 : 0),
                lost + (goalsFor < goalsAgainst ? 1 : 0),
                scored + goalsFor,
                conceded + goalsAgainst);
    }

    public int points() {
        return won * 3 + drawn;
    }

    public int difference() {
        return scored - conceded;
    }

    public int played() {
        return won + drawn + lost;
    }
}
